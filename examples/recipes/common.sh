# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=sh
# What the recipes share. Each runs on the host, against a lab of two guests:
#
#     weft run --memory 2G -- examples/recipes/nvme
set -eu

# on NODE SCRIPT
on() {
	weft exec "$1" -- sh -euc "$2" </dev/null
}

# await NODE CONDITION: for up to two minutes.
await() {
	weft exec "$1" -- timeout 120 sh -c "until { $2; } >/dev/null 2>&1; do sleep 0.2; done" </dev/null
}

# verify NODE FILE: writes 16 MiB in blocks of 4 KiB to 1 MiB, reads them back, and checks them.
verify() {
	on "$1" "fio --name=verify --filename=$2 --size=16M --direct=1 --ioengine=libaio --iodepth=8 \
		--rw=randwrite --bsrange=4k-1m --verify=crc32c --verify_fatal=1 --verify_state_save=0"
}

# ram_disks NODE: /dev/ram0 to /dev/ram2, and configfs, where the kernel's targets are set up.
ram_disks() {
	on "$1" 'modprobe brd rd_nr=3 rd_size=32768; modprobe configfs
		mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config'
}

# scsi_store NODE NAME DEVICE: makes a disk that the kernel's SCSI targets can export.
scsi_store() {
	ram_disks "$1"
	on "$1" "mkdir -p /etc/target; modprobe target_core_iblock
		mkdir -p /sys/kernel/config/target/core/iblock_0/$2
		cd /sys/kernel/config/target/core/iblock_0/$2
		echo udev_path=$3 >control; echo 1 >enable; echo 1 >attrib/emulate_model_alias"
}

# scsi_initiator NODE MODULE. The flag stops it asking for I/O hints, of which the target complains.
scsi_initiator() {
	on "$1" "modprobe scsi_mod default_dev_flags=0x400000000; modprobe -a sd_mod $2"
}

# scsi_disk NODE NAME: prints the device that the store of that name has become, once it has.
scsi_disk() {
	find="grep -l '^$2 *\$' /sys/block/sd*/device/model"
	await "$1" "$find"
	echo "/dev/$(on "$1" "$find" | cut -d/ -f4)"
}
