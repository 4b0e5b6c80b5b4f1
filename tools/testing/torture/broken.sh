#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The torture test must notice each kind of broken lock, and for the right reason.

n=0 status=0

# notices FAULT COMPLAINT [OPTION]...
notices() {
	fault=$1 complaint=$2 n=$((n + 1))
	shift 2
	if ! output=$(torture -t 240 -s 1 -b "$fault" "$@") &&
		echo "$output" | grep "^# failure: .*$complaint"; then
		echo "ok $n $fault"
	else
		echo "$output" | sed 's/^/# /'
		echo "not ok $n $fault"
		status=1
	fi
}

echo 1..4
notices process-barges 'shared mutex: .*not alone'
notices kthread-barges 'kernel mutex: .*not alone'
notices death-hidden 'no EOWNERDEAD'
notices never-unlocked 'no progress' -p 5
exit $status
