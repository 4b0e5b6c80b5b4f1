#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A distribution may build everything with a 64-bit time_t. The library's ABI must not follow.

# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../../../scripts/common.sh"
# shellcheck source=tools/testing/library/tap.sh
. "$top/tools/testing/library/tap.sh"

need libc6-dev-i386 lib32gcc-12-dev
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT

# build NAME [FLAG]
build() {
	make -s -C "$top" -j"$(nproc)" O="$tmp/$1" PARTS=tools/lib CFLAGS='-m32 -O1' \
		CPPFLAGS="-idirafter /usr/include/x86_64-linux-gnu ${2:-}" "$tmp/$1/lib/libgosync.a"
}

same_code() {
	build plain
	build time64 -D_TIME_BITS=64
	nm "$tmp/plain/lib/libgosync.a" | grep ' T gosync_mutex_lock_until_time64'
	nm "$tmp/plain/lib/libgosync.a" | grep ' T gosync_after_time64'
	cmp "$tmp"/{plain,time64}/lib/libgosync.a
}

check "the 32-bit library is the same with -D_TIME_BITS=64" same_code
finish
