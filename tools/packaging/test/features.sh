#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# compat.h against headers whose version number does not tell what they have.

# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../../../scripts/common.sh"
# shellcheck source=tools/testing/library/tap.sh
. "$top/tools/testing/library/tap.sh"

tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT

# edit FILE SED-SCRIPT: in the copy, whose files are links until then.
edit() {
	sed -i "$2" "$1"
	[[ ! -L $1 ]]
}

# copy_headers KERNEL VERSION: they are to call themselves VERSION. Sets build and common.
copy_headers() {
	local kdir copy

	kdir=$("$top/scripts/kernel" "$1")
	copy=$(mktemp -dp "$tmp")
	mkdir "$copy/usr"
	cp -rs "$kdir/usr/src" "$copy/usr"
	ln -s "$kdir/usr/lib" "$copy/usr"
	build=$copy/usr/src/linux-headers-$(<"$kdir/release")
	common=$(echo "$copy"/usr/src/*-common)
	edit "$common/Makefile" ''
	edit "$build/Makefile" "s|$kdir|$copy|"
	edit "$build/include/generated/uapi/linux/version.h" \
		"s/\(LINUX_VERSION_CODE\) .*/\1 KERNEL_VERSION(${2//./, })/"
}

# Compile, under our Kbuild, one file that uses each name that compat.h provides.
compile() {
	local dir

	dir=$(mktemp -dp "$tmp")
	mkdir -p "$dir/gosync_mod/probe"
	cp "$top"/{Kbuild,VERSION} "$dir"
	cp "$top/gosync_mod/compat.h" "$dir/gosync_mod"
	cat >"$dir/gosync_mod/probe/probe.c" <<-EOF
		#include <linux/hrtimer.h>
		#include <linux/shmem_fs.h>

		const struct path *probe(struct hrtimer *h, struct page **p, struct vm_area_struct *v);
		const struct path *probe(struct hrtimer *h, struct page **p, struct vm_area_struct *v)
		{
			struct file *file = shmem_file_setup("", 0, GOSYNC_NORESERVE);

			hrtimer_setup(h, NULL, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
			vm_flags_clear(v, VM_MAYWRITE);
			get_user_pages_remote(v->vm_mm, 0, 1, 0, p, NULL);
			return vfs_mmap(file, v) ? NULL : file_user_path(file);
		}
	EOF
	env -u O -u MAKEFLAGS make -s -C "$build" M="$dir" KCFLAGS=-Werror gosync_mod/probe/probe.o
}

# shellcheck disable=SC1003,SC2016 # sed's own
backport() {
	copy_headers 6.12 6.12.0
	edit "$common/include/linux/hrtimer.h" '$i\
void hrtimer_setup(struct hrtimer *t, enum hrtimer_restart (*f)(struct hrtimer *),\
		   clockid_t clock, enum hrtimer_mode mode);'
	compile
}

higher_number() {
	copy_headers 6.12 7.0.0
	compile
}

# A name in a comment must not count.
first_6_1() {
	copy_headers 6.1 6.1.0
	edit "$common/include/linux/mm.h" '1a/* vm_flags_clear */'
	compile
}

check "6.12 with hrtimer_setup(), as enterprise kernels have it" backport
check "6.12's headers under a higher number" higher_number
check "6.1.0, with a later name in a comment" first_6_1
finish
