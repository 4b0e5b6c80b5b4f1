#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "make deb", "make install" and "make uninstall", in a copy of the tree.

# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../../../scripts/common.sh"
# shellcheck source=tools/testing/library/tap.sh
. "$top/tools/testing/library/tap.sh"

need lintian
kdir=$("$top/scripts/kernel" 6.12)
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
unset O MAKEFLAGS
tar -c -C "$top" --exclude=./.git --exclude=./build . | tar -x -C "$tmp"
cd "$tmp"
root=$tmp/build/root
make=(make -s -j"$(nproc)" DESTDIR="$root" prefix=/usr KDIR="$kdir/build"
      CONFIG_DEBUG_INFO_BTF_MODULES=)

client() {
	cp -r tools/packaging/test/client build
	make -s -C "$kdir/build" M="$tmp/build/client" GOSYNC_ROOT="$root" \
		CONFIG_DEBUG_INFO_BTF_MODULES= modules
	"$top/scripts/guest" -k 6.12 -p tools/lib -a build/client/client.ko sh -c \
		"insmod $tmp/build/client/client.ko && rmmod client"
}

uninstall() {
	touch "$root/usr/include/linux/other.h"
	"${make[@]}" uninstall
	prints "$root/usr/include/linux/other.h" find "$root" ! -type d
}

check "make deb" make -s deb
check "lintian has no error or warning" lintian --fail-on error,warning build/deb/*.changes
check "make install" "${make[@]}" install
check "another module builds against it, and loads" client
check "make uninstall removes that, and nothing else" uninstall
finish
