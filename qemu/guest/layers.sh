# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=sh disable=SC2034 # the scripts that source this use its variables
# Where the image and its layers are. Each "weft up" comes through here, so it runs few programs.
#
# A layer is a folder of the image's. Its "root" is a whole Debian tree, which shares /usr with its
# parent's through hard links. Its "id" differs each time that it is made, because one recipe gives
# different packages on different days.

here=$(CDPATH='' cd "${0%/*}" && pwd)
recipe=$here/recipe
cache=${WEFT_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/weft}

keyring=/usr/share/keyrings/debian-archive-keyring.gpg

digest_of_files() {
	printf %.16s "$(cat "$@" | sha256sum)"
}

image=$cache/image-$(digest_of_files "$recipe/apply" "$recipe/backports.pref" "$recipe/dpkg.cfg")

case $(uname -m) in
aarch64) native=arm64 ;;
*)
	native=amd64
	# For arm64's layers. qemu-user's usual CPU has pointer authentication, which is very slow.
	export QEMU_CPU=neoverse-n1
	;;
esac

# machine_of ARCHITECTURE: Linux's and QEMU's name for one of Debian's architectures.
machine_of() {
	case $1 in
	amd64) echo x86_64 ;;
	arm64) echo aarch64 ;;
	esac
}

say() {
	echo "weft: $*" >&2
}

fail() {
	say "$@"
	exit 125
}

# field NAME LAYER: sets value to what that line of the recipe's header says.
field() {
	while read -r _ key value; do
		[ "$key" != "$1:" ] || return 0
	done <"$recipe/layers/$2"
}

# folder_of LAYER ARCHITECTURE: it is named by a digest of its recipe and of its ancestors'.
folder_of() {
	stem=$image/$1-$2 value=$1
	set --
	while [ "$value" != none ]; do
		set -- "$@" "$recipe/layers/$value"
		field parent "$value"
	done
	echo "$stem-$(digest_of_files "$@")"
}

# In weft's container, the layers' trees are all the container's own root.
is_container() {
	# shellcheck disable=SC3013 # every shell has -ef
	[ -L /host ] && [ "$(folder_of lab "$native")/root" -ef / ]
}

# Packages' files have many owners, so a script that installs them needs a range of user IDs.
become_root() {
	[ "$(id -u)" = 0 ] || exec unshare --map-auto --map-root-user "$@"
}

# in_tree TREE [BWRAP-OPTION]... COMMAND...: runs a command in a writable tree, with the host's
# network. Its own PID namespace ends any daemon that a package starts.
in_tree() {
	tree=$1
	shift
	bwrap --bind "$tree" / --dev /dev --proc /proc --perms 1777 --tmpfs /tmp --tmpfs /run \
		--unshare-pid --die-with-parent --ro-bind-try /etc/resolv.conf /etc/resolv.conf \
		--ro-bind-try /etc/hosts /etc/hosts --unsetenv TMPDIR --unsetenv MAKEFLAGS --unsetenv MAKELEVEL \
		--unsetenv CC --unsetenv CFLAGS --unsetenv LD_LIBRARY_PATH --unsetenv LD_PRELOAD --chdir / \
		--setenv PATH /usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin --setenv HOME /root \
		--setenv LC_ALL C.UTF-8 --setenv DEBIAN_FRONTEND noninteractive "$@" </dev/null
}
