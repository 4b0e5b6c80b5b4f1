#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# dkms.conf under Debian 12's DKMS, or the script that $DKMS names, in a tree of its own.

# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../../../scripts/common.sh"
# shellcheck source=tools/testing/library/tap.sh
. "$top/tools/testing/library/tap.sh"

fetch_dkms() {
	package_lists
	step "fetching DKMS" unpack "$cache/dkms" dkms
}

once "$cache/dkms" fetch_dkms
kdir=$("$top/scripts/kernel" 6.12)
version=$(<"$top/VERSION")
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
unset O MAKEFLAGS
mkdir "$tmp"/{tree,modules}
make -s -C "$top" install-source DESTDIR="$tmp" prefix=/usr

dkms() {
	"${DKMS:-$cache/dkms/usr/sbin/dkms}" "$@" -m gosync -v "$version" --dkmstree "$tmp/tree" \
		--sourcetree "$tmp/usr/src" --installtree "$tmp/modules"
}

# ends STATUS CONFIG RELEASE...: with headers that cannot build anything, 10 says that DKMS tried.
# The packages' scripts take 77 for "skipped".
ends() {
	local release status

	mkdir -p "$tmp/headers/include"
	echo "$2" >"$tmp/headers/.config"
	for release in "${@:3}"; do
		status=0
		dkms build -k "$release" --kernelsourcedir "$tmp/headers" || status=$?
		prints "$1" echo "$status"
	done
}

builds() {
	local release

	release=$(<"$kdir/release")
	MAKEFLAGS=CONFIG_DEBUG_INFO_BTF_MODULES= \
		dkms build -k "$release" --kernelsourcedir "$kdir/build" ||
		{ cat "$tmp/tree/gosync/$version/build/make.log" && false; }
	grep -q gosync_ "$tmp/tree/gosync/$version/$release"/*/module/Module.symvers
}

# DKMS 3.1.7 runs the script first, and then renames a directory of its own to that path.
leaves_room() {
	cd "$tmp"
	touch Module.symvers
	"$top/tools/packaging/keep-symvers" "$tmp/x86_64/module"
	[[ ! -e x86_64 ]]
}

dkms add >/dev/null
check "old kernels are skipped" ends 77 CONFIG_64BIT=y 4.19.0-27-amd64 5.16.1-amd64 6.0.12-amd64
check "a 32-bit kernel is skipped" ends 77 '# CONFIG_64BIT is not set' 6.1.0-30-686-pae
check "others are not" ends 10 CONFIG_64BIT=y 6.1.0-9-amd64 6.10.3 7.0.1-arm64 10.0.0
check "keep-symvers makes no directory" leaves_room
check "the module builds, and its Module.symvers is kept" builds
finish
