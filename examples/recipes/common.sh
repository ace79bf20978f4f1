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

# need_guests NODE...: for a recipe that changes the kernel, which on a native host is this machine's.
need_guests() {
	for node; do
		on "$node" "grep -qsx kthreadd /proc/2/comm ||
			{ echo 'this recipe changes the kernel, so $node must be a guest' >&2; exit 2; }"
	done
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
	on "$1" "mkdir -p /etc/target/pr; modprobe target_core_iblock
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

# Prints the names of the lab's guests and native hosts, with commas between them.
hosts() {
	weft exec --all -- hostname </dev/null | sed 's/.* //' | sort -V | paste -sd,
}

# copy_to_all FILE: from the recipes' folder to /tmp on every host.
copy_to_all() {
	for host in $(hosts | tr , ' '); do
		weft cp "$(dirname "$0")/$1" "$host:/tmp/$1"
	done
}

# mpirun_over_verbs ARGUMENT...: a rank on each host. Open MPI chooses UCX by itself only for one
# vendor's devices, and would fall back to TCP in silence. Its launcher may choose IPoIB for itself, and
# would then wait for ever for a host whose port has died.
mpirun_over_verbs() {
	weft exec node1 -- "${MPIRUN:-mpirun}" --allow-run-as-root --host "$(hosts)" --bind-to none \
		--prtemca oob_tcp_if_include eth0 --mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any \
		-x UCX_TLS=rc,ud:aux,self "$@" </dev/null
}

# share_from_node1 FILE...: copies each to the same place on the other hosts.
share_from_node1() {
	for host in $(hosts | cut -d, -f2- | tr , ' '); do
		weft exec node1 -- tar -cP "$@" </dev/null | weft exec "$host" -- tar -xP
	done
}

iser_name=iqn.2026-01.example.weft:disk

# iser_export NODE ADDRESS STORE
iser_export() {
	on "$1" "modprobe ib_isert; cd /sys/kernel/config/target
		mkdir -p iscsi/$iser_name/tpgt_1; cd iscsi/$iser_name/tpgt_1
		mkdir lun/lun_0 np/$2:3260
		ln -s /sys/kernel/config/target/core/iblock_0/$3 lun/lun_0/
		echo 1 >np/$2:3260/iser
		echo 0 >attrib/authentication; echo 0 >attrib/demo_mode_write_protect
		echo 1 >attrib/generate_node_acls; echo 1 >enable"
}

# iser_login NODE ADDRESS
iser_login() {
	scsi_initiator "$1" ib_iser
	target="iscsiadm -m node -T $iser_name -p $2 -I iser"
	on "$1" "echo InitiatorName=iqn.2026-01.example.weft:$1 >/etc/iscsi/initiatorname.iscsi
		iscsid >/dev/null 2>&1; $target -o new; $target --login"
}

# nfs_export NODE CLIENT OPTION: serves /srv/export by NFS 4 over RDMA.
nfs_export() {
	on "$1" "modprobe -a nfsd rpcrdma; mount -t nfsd nfsd /proc/fs/nfsd
		exportfs -o $3,rw,fsid=0,insecure,no_root_squash $2:/srv/export
		mkdir -p /run/rpc_pipefs; mount -t rpc_pipefs none /run/rpc_pipefs; nfsdcld >/dev/null 2>&1
		rpc.mountd -N 3 >/dev/null 2>&1
		rpc.nfsd -N 3 --rdma=20049 --grace-time 10 --lease-time 10 2"
}

# on_all_with_nccl COMMAND...: runs it on every host at once, with the NCCL_ variables that are set here.
on_all_with_nccl() {
	export NCCL_DEBUG="${NCCL_DEBUG:-INFO}"
	set -- -- "$@"
	for name in $(env | sed -n 's/^\(NCCL_[A-Z0-9_]*\)=.*/\1/p'); do
		set -- --env "$name=$(printenv "$name")" "$@"
	done
	weft exec --all "$@" </dev/null
}

# on_gpus COMMAND...: as a rank of PyTorch on every host. NCCL takes two ranks on one GPU only if their
# hosts' IDs differ. Unless it is told GIN's type, NCCL 2.28 crashes on any HCA that is not an mlx5.
on_gpus() {
	export NCCL_GIN_TYPE=2 NCCL_SOCKET_IFNAME=eth0
	# shellcheck disable=SC2016 # the hosts expand these
	on_all_with_nccl sh -c 'RANK=$WEFT_RANK WORLD_SIZE=$WEFT_SIZE MASTER_ADDR=${WEFT_HOSTS%%[, ]*} \
		MASTER_PORT=29500 USE_LIBUV=0 NCCL_HOSTID=$(hostname) exec "$@"' sh "$@"
}
