#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The module under another compiler, and against a kernel that is too old.

# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../../../scripts/common.sh"
# shellcheck source=tools/testing/library/tap.sh
. "$top/tools/testing/library/tap.sh"

O=$(mktemp -d)
export O
trap 'rm -rf "$O"' EXIT

with_clang() {
	"$top/scripts/build-modules" clang -j"$(nproc)" KCFLAGS=-Werror
	readelf -p .comment "$O/modules/clang/gosync.ko" | grep clang
}

# Debian 12 has no such kernel, so 6.1's headers pose as 5.10's.
too_old() {
	mkdir "$O/linux"
	sed 's/\(LINUX_VERSION_CODE\) .*/\1 KERNEL_VERSION(5, 10, 0)/' \
		"$("$top/scripts/kernel" 6.1)/build/include/generated/uapi/linux/version.h" \
		>"$O/linux/version.h"
	refuses 'gosync needs Linux' "$top/scripts/build-modules" 6.1 \
		NOSTDINC_FLAGS="-nostdinc -I$O" >"$O/log"
	prints 1 grep -c 'error:' "$O/log"
}

check "the module builds with clang" with_clang
check "an old kernel gets one error" too_old
finish
