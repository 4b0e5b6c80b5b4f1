# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash

# What follows "gosyncctl lock FILE" is completed as a command of its own.
_gosyncctl_lock_command() {
	local i

	for ((i = 2; i < COMP_CWORD; i++)); do
		case ${COMP_WORDS[i]} in
		-w | -E | -c | --timeout | --wait | --conflict-exit-code | --command | --slots) ((++i)) ;;
		-*) ;;
		*)
			_command_offset $((i + 1))
			return 0
			;;
		esac
	done
	return 1
}

_gosyncctl_commands() {
	"$1" --help | sed -n 's/^  \([a-z]\+\) .*/\1/p'
}

# Commands, options and columns come from the program's own help.
_gosyncctl() {
	local word=${COMP_WORDS[COMP_CWORD]} command=${COMP_WORDS[1]} words='' head=''

	if ((COMP_CWORD == 1)); then
		words="--help --version $(_gosyncctl_commands "$1")"
	elif [[ $command == run && $word != -* ]] || [[ $command == run && $COMP_CWORD -gt 2 ]]; then
		if [[ ${COMP_WORDS[2]} == -* ]]; then _command_offset 3; else _command_offset 2; fi
		return
	elif [[ $command == bench ]] || { [[ $command == lock ]] && _gosyncctl_lock_command; }; then
		return
	else
		case $command,${COMP_WORDS[COMP_CWORD - 1]} in
		help,help) words=$(_gosyncctl_commands "$1") ;;
		*,-p | *,--pid) words=$(cd /proc && echo [0-9]*) ;;
		show,-t | show,--type) words='mutex rwmutex small-rwmutex cond waitgroup once sema chan' ;;
		profile,-o | profile,--output) ;;
		profile,profile) words='mutex block' ;;
		*,-o | *,--output)
			head=${word%"${word##*[,+]}"} word=${word##*[,+]}
			words=$("$1" "$command" --help | grep -E '^ {20,}[(A-Z]' | tr -d '()')
			;;
		*)
			[[ $word != -* ]] ||
				words=$("$1" "$command" --help 2>/dev/null | grep -o -e '--[a-z-]\+')
			;;
		esac
	fi
	mapfile -t COMPREPLY < <(compgen -P "$head" -W "$words" -- "$word")
}

complete -o default -F _gosyncctl gosyncctl
