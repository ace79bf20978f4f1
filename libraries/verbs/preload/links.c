// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* An IPoIB interface is a TUN device, which has no link address. This shows programs its own. */
#include <linux/if_infiniband.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <net/if_arp.h>

#include "preload.h"

struct address_attribute {
	struct rtattr header;
	uint8_t bytes[INFINIBAND_ALEN];
};

static bool read_address(const char *name, uint8_t *bytes)
{
	char path[64], text[3 * INFINIBAND_ALEN + 1] = {};
	int fd;

	snprintf(path, sizeof(path), "/sys/class/net/%.*s/address", IFNAMSIZ, name);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	SYS(read, fd, text, sizeof(text) - 1);
	SYS(close, fd);
	for (int i = 0; i < INFINIBAND_ALEN; i++)
		bytes[i] = hex_digit(text[3 * i]) << 4 | hex_digit(text[3 * i + 1]);
	return text[sizeof(text) - 2] == '\n';
}

static bool is_of_routes(int fd)
{
	socklen_t size = sizeof(int);
	int family = 0, protocol = 0;

	SYS(getsockopt, fd, SOL_SOCKET, SO_DOMAIN, &family, &size);
	SYS(getsockopt, fd, SOL_SOCKET, SO_PROTOCOL, &protocol, &size);
	return family == AF_NETLINK && protocol == NETLINK_ROUTE;
}

/* Returns the messages' new size. A link's first attribute is its name. */
static long add_addresses(struct nlmsghdr *each, long size, size_t room)
{
	for (long left = size; NLMSG_OK(each, left); each = NLMSG_NEXT(each, left)) {
		struct address_attribute address = { { sizeof(address), IFLA_ADDRESS } };
		struct ifinfomsg *link = NLMSG_DATA(each);
		char *end = (char *)each + each->nlmsg_len;

		if (each->nlmsg_type != RTM_NEWLINK || link->ifi_type != ARPHRD_INFINIBAND ||
		    size + sizeof(address) > room ||
		    !read_address(RTA_DATA(IFLA_RTA(link)), address.bytes))
			continue;
		memmove(end + sizeof(address), end, left - each->nlmsg_len);
		memcpy(end, &address, sizeof(address));
		each->nlmsg_len += sizeof(address);
		left += sizeof(address);
		size += sizeof(address);
	}
	return size;
}

static ssize_t own_recvmsg(int fd, struct msghdr *message, int flags)
{
	ssize_t size = next()->recvmsg(fd, message, flags);
	struct nlmsghdr *first;

	if (size < (ssize_t)sizeof(*first) || message->msg_iovlen != 1 ||
	    size > message->msg_iov->iov_len ||
	    message->msg_namelen != sizeof(struct sockaddr_nl))
		return size;
	first = message->msg_iov->iov_base;
	if (first->nlmsg_type != RTM_NEWLINK || !is_of_routes(fd))
		return size;
	return add_addresses(first, size, message->msg_iov->iov_len);
}

EXPORT_AS(own_recvmsg, recvmsg);
