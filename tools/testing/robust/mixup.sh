#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A driver cannot pass a shared object to a plain call, nor a plain object to a shared call.

# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../../../scripts/common.sh"
# shellcheck source=tools/testing/library/tap.sh
. "$top/tools/testing/library/tap.sh"

sample=$top/tools/testing/robust/mixup.c
kdir=$("$top/scripts/kernel" 6.12)
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT

# compile FLAG...: as any driver would be, with only the kernel's own warnings as errors.
compile() {
	cp "$sample" "$tmp"
	printf '%s\n' 'obj-m := mixup.o' "ccflags-y := -I$top/gosync_mod/include -I$top/uapi $*" \
		>"$tmp/Kbuild"
	env -u O -u MAKEFLAGS LC_ALL=C make -s -C "$kdir/build" M="$tmp" ARCH=x86_64 mixup.o
}

# rejected LINE: the compiler's error there is about the argument's type.
rejected() {
	cat "$tmp/errors"
	grep -q "mixup\.c:$1:[0-9]*: error: .*incompatible pointer type" "$tmp/errors"
}

check "the right pairings compile" compile
check "the wrong ones do not" refuses 'error:' compile -DMIX_UP
compile -DMIX_UP &>"$tmp/errors" || :
while read -r line call; do
	check "$call() takes no object of the other form" rejected "$line"
done < <(grep -nE '/\* (plain|shared) \*/' "$sample" | sed -E 's/:.*\b(gosync_\w+)\(.*/ \1/')
finish
