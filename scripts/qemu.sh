# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154 # variables are shared with the script that sources it
# Fetch QEMU, and find out whether KVM works. It needs common.sh.

# Debian 12's own QEMU 7.2 crashes an emulated SMP guest that patches its text.
fetch_qemu() {
	local pkgs=({qemu-system-{"$1",common,data},seabios}/bookworm-backports)

	package_lists
	{ depends "${pkgs[0]}" && depends "${pkgs[1]}"; } | grep -e ^lib -e ^zlib >"$qemu/needs"
	step "fetching QEMU" unpack "$qemu" "${pkgs[@]}"
}

# find_qemu x86_64|aarch64: sets machine, the start of a command line.
find_qemu() {
	local libs family=x86

	qemu=$cache/qemu
	[[ $1 == x86_64 ]] || family=arm qemu+=-arm
	once "$qemu" fetch_qemu "$family"
	mapfile -t libs <"$qemu/needs"
	need "${libs[@]}"
	machine=("$qemu/usr/bin/qemu-system-$1" -L "$qemu/usr/share/qemu"
		 -L "$qemu/usr/share/seabios" -nodefaults -display none -no-reboot)
}

# /dev/kvm may be there and still run nothing, so boot a kernel until it looks for its root.
probe_kvm() {
	local image

	[[ -w /dev/kvm ]] || return 0
	image=$("$top/scripts/kernel" 6.12)/image
	say "trying KVM"
	timeout 5 "${machine[@]}" -accel kvm -cpu host -m 256 -kernel "$image" \
		-append 'console=ttyS0 quiet panic=-1' -serial "file:$1/log" &>/dev/null || :
	! grep -qs 'Unable to mount root' "$1/log" || touch "$1/works"
}

kvm_works() {
	local dir

	dir=$cache/kvm/$EUID-$(</proc/sys/kernel/random/boot_id)
	once "$dir" probe_kvm "$dir"
	[[ -e $dir/works ]]
}

# Sets accel, and speed: "native" or "emulated".
choose_accelerator() {
	accel=(-accel 'tcg,thread=multi' -cpu 'qemu64,+rdtscp') speed=emulated
	if kvm_works; then
		accel=(-accel kvm -cpu host) speed=native
	fi
}
