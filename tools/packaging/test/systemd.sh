#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The packages as a user meets them: Debian 12 under systemd boots Linux 6.1, and then, from
# the same disk, 6.12. inside.sh says what happens at each boot.

# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../../../scripts/common.sh"
# shellcheck source=scripts/qemu.sh
. "$top/scripts/qemu.sh"

here=$top/tools/packaging/test
contents=(systemd-sysv udev dkms openssl gcc make libc6-dev pkgconf initramfs-tools
	  linux-{image,headers}-{,6.12-}amd64 libdw1 libprotobuf-c1 systemd-container dbus)
system=$cache/debian-12-$(echo "${contents[*]}" | cksum | cut -d ' ' -f 1)

# An emulated depmod would take minutes over all of Debian's modules.
modules=(--dpkgopt='path-exclude=*/modules/*/kernel/*.ko*'
	 --dpkgopt=path-include='*/modules/*/'{virtio{,_ring,_blk,_pci'*'},ext4,jbd2,mbcache,crc16,crc32c_generic}'.ko*')

bootstrap() {
	package_lists
	grep -e ' bookworm ' -e ' bookworm-security ' "$cache/apt/sources.list" |
		sed 's/,arm64//' >"$system/sources.list"
	step "installing Debian 12 for the guest (once; some minutes)" as_root mmdebstrap \
		--variant=apt --include="${contents[*]}" "${modules[@]}" \
		bookworm "$system/root" "$system/sources.list"
	as_root mke2fs -q -t ext4 -d "$system/root" "$system/disk" 4G
	as_root cp -r "$system/root/boot" "$system"
	as_root rm -r --one-file-system "$system/root"
	as_root chown -R "$EUID" "$system"
}

# boot VERSION STAGE
boot() {
	local run="/bin/sh -c 'mount /dev/vdb /mnt && /mnt/inside.sh $2 >/dev/ttyS1 2>&1'"

	timeout --foreground 3600 "${machine[@]}" "${accel[@]}" -smp 2 -m 2048 \
		-kernel "$system/boot/vmlinuz-$1".* -initrd "$system/boot/initrd.img-$1".* \
		-drive "file=$tmp/disk,format=raw,if=virtio,cache=unsafe" \
		-drive "file=$tmp/files.img,format=raw,if=virtio" \
		-serial "file:$out/$2.log" -serial stdio -append "root=/dev/vda rw console=ttyS0 \
		panic=-1 tsc=reliable no_timer_check systemd.unit=multi-user.target \
		systemd.default_timeout_start_sec=infinity systemd.wants=kernel-command-line.service \
		systemd.run=\"$run\" systemd.run_success_action=reboot systemd.run_failure_action=reboot" \
		</dev/null | tr -d '\r' | tee "$tmp/tap"
	if ! grep -q '^1\.\.' "$tmp/tap" || grep -q '^not ok' "$tmp/tap"; then
		die "failed under Linux $1 (its console: $out/$2.log)"
	fi
}

need mmdebstrap e2fsprogs
once "$system" bootstrap
find_qemu x86_64
choose_accelerator
"$top/tools/packaging/make-deb" >/dev/null
out=${O:-$top/build}/deb
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
mkdir "$tmp/files"
cp -r "$out"/*_{all,amd64}.deb "$here"/{inside.sh,client} "$top/tools/testing/library/tap.sh" "$tmp/files"
rm -f "$tmp"/files/*-dbgsym_*
mke2fs -q -t ext4 -d "$tmp/files" "$tmp/files.img" 32M >/dev/null
cp --sparse=always "$system/disk" "$tmp/disk"
boot 6.1 install
boot 6.12 purge
