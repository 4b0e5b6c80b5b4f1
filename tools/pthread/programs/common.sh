# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# What the tests of other people's programs share. They run in a guest.

# shellcheck source=tools/testing/library/tap.sh
. /usr/local/lib/programs/tap.sh

# enter DIR: go to a new directory in DIR.
enter() {
	cd "$(mktemp -d -p "$1")" || exit
}

# start COMMAND...: run it under the library, in the background, with a limit in case it hangs.
start() {
	timeout -s KILL 120 gosyncctl run "$@" &
	started=$!
}

# await_waiter "TYPE ROLE COMMAND": until "gosyncctl list" has such a row. It knows nothing of
# glibc's locks, so this proves that one was taken over. Fails if the started command ends first.
await_waiter() {
	until gosyncctl list -nr -o TYPE,ROLE,COMMAND | grep -x "$1"; do
		kill -0 "$started" || { echo "gosyncctl list never showed: $1" && return 1; }
		sleep 0.05
	done
}

await_success() {
	wait "$started"
}
