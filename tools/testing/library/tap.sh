# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# TAP for shell scripts, on the host and in a guest.

tap_count=0 tap_failed=0

# check TITLE COMMAND...: it passes if COMMAND does, under "set -e". Otherwise its output is shown.
check() {
	local title="$1" log

	shift
	log=$(mktemp)
	tap_count=$((tap_count + 1))
	set +e
	(set -e; "$@") >"$log" 2>&1
	# shellcheck disable=SC2181 # as a condition, the subshell would ignore -e
	if [ $? = 0 ]; then
		echo "ok $tap_count $title"
	else
		sed 's/^/# /' "$log"
		echo "not ok $tap_count $title"
		tap_failed=1
	fi
	rm "$log"
}

# prints TEXT COMMAND...: COMMAND succeeds, and its output is TEXT.
prints() {
	local want="$1" got

	shift
	got=$("$@")
	[ "$got" = "$want" ] || { printf 'wanted: %s\ngot: %s\n' "$want" "$got"; return 1; }
}

# refuses PATTERN COMMAND...: COMMAND fails, and says PATTERN.
refuses() {
	local pattern="$1" got

	shift
	if got=$("$@" 2>&1); then
		echo "succeeded: $*"
		return 1
	fi
	echo "$got"
	echo "$got" | grep -E -e "$pattern" >/dev/null
}

finish() {
	echo "1..$tap_count"
	exit "$tap_failed"
}
