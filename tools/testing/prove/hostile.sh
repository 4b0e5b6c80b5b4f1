#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Run the fuzzer, and then see that the kernel has logged nothing and leaked nothing.
#
# usage: hostile-words [-l] [SECONDS [SEED]]
#   -l  also ask kmemleak, for which the kernel must be booted with kmemleak=on

plan=6 n=0 status=0 kmemleak=/sys/kernel/debug/kmemleak
[ "$1" != -l ] || { plan=7 && shift; }
seconds=${1:-6} seed=${2:-$$}
disk=$(mktemp -d)

result() {
	if [ $? = 0 ]; then echo "ok $((n += 1)) $1"; else echo "not ok $((n += 1)) $1" && status=1; fi
}

# Succeeds if there is no input, and shows it otherwise.
is_empty() {
	! sed 's/^/# /' | grep .
}

pins() {
	awk '/^nr_foll_pin_acquired/ { n += $2 } /^nr_foll_pin_released/ { n -= $2 } END { print n }' \
		/proc/vmstat
}

eventually() {
	for _ in $(seq 200); do
		"$@" 2>/dev/null && return
		sleep 0.1
	done
	return 1
}

# shellcheck disable=SC2317 # called through eventually
pins_are() {
	cat /proc/sys/vm/stat_refresh && [ "$(pins)" = "$1" ]
}

# Without what a slow machine's clocks and its first entropy make the kernel say.
new_log() {
	dmesg | sed "1,/$mark/d" | grep -v -e 'hrtimer: interrupt took' -e 'clocksource:' -e ' tsc: ' \
		-e 'random: crng init done' -e 'sched: DL replenish'
}

truncate -s 8M "$disk.img" && mke2fs -F -b 4096 -I 256 "$disk.img" >/dev/null &&
	loop=$(losetup -f) && losetup "$loop" "$disk.img" && mount -t ext4 "$loop" "$disk" &&
	cat /proc/sys/vm/stat_refresh || exit
pinned=$(pins) mark="hostile-words $$ begins"
echo "<7>$mark" >/dev/kmsg

echo "1..$plan"
echo "# seed $seed"
output=$(fuzz-words "$disk/words" "$seconds" "$seed" 2>&1)
fuzzed=$?
echo "$output" | sed 's/^/  /'
[ $fuzzed = 0 ]
result "the fuzzer"

! rmmod gosync 2>/dev/null </dev/gosync
result "rmmod is refused while the device is open"
eventually rmmod gosync
result "rmmod succeeds once its users are dead"
dmesg | grep -q "$mark" && new_log | is_empty
result "no log line of any level"
eventually pins_are "$pinned"
result "no page is left pinned"
umount -d "$disk"
result "no reference to the disk file is left"
rm -r "$disk" "$disk.img"

# It reports an object that is 5 seconds old and has not changed between two scans.
if [ $plan = 7 ]; then
	echo scan >$kmemleak && sleep 5 && echo scan >$kmemleak && is_empty <$kmemleak
	result "kmemleak finds nothing"
fi
insmod /modules/gosync.ko || exit
exit $status
