#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# In a guest: the programs of tools/examples.

# shellcheck source=tools/testing/library/tap.sh
. /usr/local/lib/library/tap.sh

cache() {
	example-cache >/tmp/cache.out
	awk '{ print } $1 >= 20 && $4 >= 3 && $6 == 0 { good = 1 } END { exit !good }' /tmp/cache.out
}

# Process 1 of new user, PID and mount namespaces.
contained() {
	# shellcheck disable=SC2016 # for the inner shell
	unshare -r -p -f -m sh -c '[ $$ = 1 ] && exec "$@"' - "$@"
}

queue() {
	seq 3000 >/tmp/queue.in
	contained example-producers consume /dev/shm/queue /dev/shm/group >/tmp/queue.out &
	until [ -e /dev/shm/queue ]; do sleep 0.05; done
	contained example-producers produce /dev/shm/queue /dev/shm/group </tmp/queue.in
	# The second producer is killed once its line has arrived.
	mkfifo /tmp/queue.fifo
	consumer=$!
	example-producers produce /dev/shm/queue /dev/shm/group </tmp/queue.fifo &
	exec 3>/tmp/queue.fifo
	echo last | tee -a /tmp/queue.in >&3
	until grep -q last /tmp/queue.out; do sleep 0.05; done
	kill -KILL $!
	wait "$consumer"
	cmp /tmp/queue.in /tmp/queue.out
	rm /dev/shm/queue /dev/shm/group
}

if [ "${1:-}" = python ]; then
	check "Python, through ctypes" prints "count 1500, a holder died
held elsewhere: TimeoutError, then KeyboardInterrupt
asyncio: TimeoutError, then the lock" \
		python3 /usr/local/bin/example-counter.py
	finish
fi
check "a cache whose workers are killed" cache
check "a queue between containers ends when its producers finish or die" queue
check "the queue leaves another file alone" refuses 'something else' \
	example-producers consume /tmp/queue.in /tmp/group
check "a job queue whose workers are killed" prints \
	"100 jobs sent, 10 workers killed in the middle of one, 100 jobs done" example-jobs
check "a supervisor" prints "round 1: 6 started, some died
round 2: 2 started, all done
sum 21" example-supervisor
check "raw ioctls" prints "count 1500, a holder died" example-raw
finish
