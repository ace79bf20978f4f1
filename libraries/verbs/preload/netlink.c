// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * RDMA netlink. Linux's own would show the real machine's HCAs, so a program gets a socket of the
 * protocol that is between processes, and the fabric's answers are sent to it there.
 */
#include <dlfcn.h>
#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>

#include "preload.h"

#define PROVIDER "/run/weft/overlay/usr/lib/weft/verbs/libweft.so"

static bool has_socket, has_library;

/* libibverbs starts by asking netlink. This gives it the provider, wherever it keeps its own. */
static void load_provider(void)
{
	if (has_library || !dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NOLOAD))
		return;
	if (!dlopen(PROVIDER, RTLD_NOW)) {
		complain("weft: this libibverbs is too old for weft, and so finds no HCA: ");
		complain(dlerror());
		complain("\n");
	}
	has_library = true;
}

static int own_socket(int family, int type, int protocol)
{
	if (family == AF_NETLINK && protocol == NETLINK_RDMA) {
		has_socket = true;
		protocol = NETLINK_USERSOCK;
		load_provider();
	}
	return next()->socket(family, type, protocol);
}

EXPORT_AS(own_socket, socket);

static bool is_to_kernel(int fd, const struct sockaddr_nl *to, socklen_t to_size)
{
	socklen_t size = sizeof(int);
	int protocol;

	return has_socket && to && to_size == sizeof(*to) && to->nl_family == AF_NETLINK &&
	       !to->nl_pid &&
	       !SYS(getsockopt, fd, SOL_SOCKET, SO_PROTOCOL, &protocol, &size) &&
	       protocol == NETLINK_USERSOCK;
}

static __attribute__((noinline)) long ask(int fd, const struct nlmsghdr *request, size_t size)
{
	struct nlmsghdr buffer[1024], *each = buffer;
	struct weft_call call = {
		WEFT_CALL_NETLINK, -1, 0, (uintptr_t)buffer, sizeof(buffer), size
	};
	struct sockaddr_nl own = { AF_NETLINK };
	socklen_t own_size = sizeof(own);
	long left;

	if (size < sizeof(*request) || size > sizeof(buffer))
		return -EMSGSIZE;
	memcpy(buffer, request, size);
	left = weft_native_call(&call, NULL);
	if (left < 0)
		return left;
	/* Only libibverbs asks for a verbs device. */
	if (RDMA_NL_GET_OP(buffer->nlmsg_type) == RDMA_NLDEV_CMD_GET_CHARDEV && !has_library) {
		complain("weft: a static or renamed libibverbs cannot load weft's provider, ");
		complain("and so finds no HCA; the program must use libibverbs.so.1\n");
	}
	SYS(bind, fd, &own, sizeof(own));
	SYS(getsockname, fd, &own, &own_size);
	own.nl_groups = 0;
	for (; NLMSG_OK(each, left); each = NLMSG_NEXT(each, left)) {
		each->nlmsg_pid = own.nl_pid;
		SYS(sendto, fd, each, each->nlmsg_len, MSG_DONTWAIT, &own, sizeof(own));
	}
	return size;
}

static ssize_t own_sendto(int fd, const void *bytes, size_t size, int flags,
			  const void *to, socklen_t to_size)
{
	if (is_to_kernel(fd, to, to_size))
		return with_errno(ask(fd, bytes, size));
	return next()->sendto(fd, bytes, size, flags, (const struct sockaddr *)to, to_size);
}

EXPORT_AS(own_sendto, sendto);

static ssize_t own_sendmsg(int fd, const struct msghdr *message, int flags)
{
	if (has_socket && message->msg_iovlen == 1 &&
	    is_to_kernel(fd, message->msg_name, message->msg_namelen))
		return with_errno(ask(fd, message->msg_iov->iov_base, message->msg_iov->iov_len));
	return next()->sendmsg(fd, message, flags);
}

EXPORT_AS(own_sendmsg, sendmsg);
