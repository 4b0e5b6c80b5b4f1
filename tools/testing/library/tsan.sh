#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# In a guest: ThreadSanitizer knows what each primitive orders, and what it does not.

# shellcheck source=tools/testing/library/tap.sh
. /usr/local/lib/library/tap.sh

# gcc 12's run-time needs fixed addresses on newer kernels. Symbols are slow to read.
run() {
	TSAN_OPTIONS=symbolize=0:atexit_sleep_ms=0 linux64 -R library-tsan "$@"
}

for primitive in mutex write-read read-write once sema waitgroup cond; do
	check "$primitive: a correct program is clean" run $primitive
	check "$primitive: a race is reported" refuses 'data race' run $primitive racy
done
check "read locks do not order each other" refuses 'data race' run read-read
finish
