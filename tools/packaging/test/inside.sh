#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# What systemd.sh's guest does at its first boot ("install") and its second ("purge").

# shellcheck source=tools/testing/library/tap.sh
. /mnt/tap.sh

as_user() {
	setpriv --reuid=user --regid=user --init-groups env -C /home/user "$@"
}

build_example() {
	useradd -m user
	# shellcheck disable=SC2046 # a list of words
	as_user cc -o supervisor /usr/share/doc/libgosync-dev/examples/supervisor.c \
		$(pkg-config --cflags --libs gosync)
}

run_example() {
	as_user ./supervisor | grep -x 'sum 21'
}

build_client() {
	cp -r /mnt/client /root
	make -C "/lib/modules/$(uname -r)/build" M=/root/client modules
	insmod /root/client/client.ko
	rmmod client
}

bench_on_request() {
	modinfo gosync_bench
	[ ! -e /sys/module/gosync_bench ]
}

# These two as Documentation/containers.rst has them.
in_nspawn() {
	set -- systemd-nspawn -q --pipe -D / --volatile=yes
	refuses /dev/gosync "$@" gosyncctl lock /tmp/f true
	"$@" --bind=/dev/gosync --property='DeviceAllow=/dev/gosync rw' gosyncctl lock /tmp/f true
}

in_service() {
	set -- systemd-run -q --pipe --wait -p PrivateDevices=yes
	refuses /dev/gosync "$@" gosyncctl lock /tmp/f true
	"$@" -p BindPaths=/dev/gosync -p 'DeviceAllow=/dev/gosync rw' gosyncctl lock /tmp/f true
}

# As Documentation/installing.rst has it.
narrow() {
	groupadd --system gosync
	echo 'SUBSYSTEM=="misc", KERNEL=="gosync", GROUP="gosync", MODE="0660"' \
		>/etc/udev/rules.d/60-gosync.rules
	udevadm control --reload
	udevadm trigger --settle /dev/gosync
	refuses 'no permission' as_user ./supervisor
	usermod -aG gosync user
	run_example
	rm /etc/udev/rules.d/60-gosync.rules
}

# As Documentation/secure-boot.rst has it, short of enrolling the key.
sign_by_hand() {
	cd /root
	openssl req -new -x509 -newkey rsa:2048 -nodes -days 36500 -subj /CN=modules/ \
		-keyout mok.key -outform DER -out mok.der
	"/lib/modules/$(uname -r)/build/scripts/sign-file" sha256 mok.key mok.der client/client.ko
	prints modules modinfo -F signer client/client.ko
}

signatures() {
	[ -s /var/lib/dkms/mok.pub ]
	modinfo -F signer gosync | grep DKMS
	echo Y >/sys/module/module/parameters/sig_enforce
	until modprobe -r gosync; do sleep 1; done
	refuses 'Key was rejected' modprobe gosync
	refuses 'mokutil --import' gosyncctl status
}

purge() {
	dpkg --purge gosync-dkms gosync-tools libgosync-dev libgosync0 libgosync-pthread
	prints "" find /etc /usr /var/lib/dkms /dev /sys/module -name '*gosync*'
}

udevadm settle
echo "# Linux $(uname -r)"
if [ "$1" = install ]; then
	check "the packages install" dpkg -i /mnt/*.deb
	check "an example builds with pkg-config" build_example
	check "it runs unprivileged" run_example
else
	check "it runs after a reboot into another kernel" run_example
	check "gosyncctl agrees" as_user gosyncctl status
	check "the benchmark's module is there, and not loaded" bench_on_request
	check "another module builds against DKMS's, and loads" build_client
	check "a module is signed by hand" sign_by_hand
	check "the device is passed to a container" in_nspawn
	check "and to a service with private devices" in_service
	check "the device can be narrowed to a group" narrow
	check "DKMS signs it, and a key that is not enrolled is explained" signatures
	check "a purge leaves nothing" purge
fi
finish
