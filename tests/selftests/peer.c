// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <netdb.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "peer.h"

#define PORT "18515"

static int peer;

void peer_join(const char *server)
{
	struct addrinfo *found, hints = { AI_PASSIVE, AF_INET, SOCK_STREAM };
	int on = 1;

	must(!getaddrinfo(server, PORT, &hints, &found), "getaddrinfo");
	peer = socket(AF_INET, SOCK_STREAM, 0);
	setsockopt(peer, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
	if (server) {
		must(!connect(peer, found->ai_addr, found->ai_addrlen), "connect");
	} else {
		must(!bind(peer, found->ai_addr, found->ai_addrlen) && !listen(peer, 1), "listen");
		peer = accept(peer, NULL, NULL);
	}
	setsockopt(peer, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
}

static void exchange(void *data, size_t size)
{
	must(write(peer, data, size) == size && recv(peer, data, size, MSG_WAITALL) == size,
	     "the other end has gone");
}

void peer_meet(void)
{
	char byte = 0;

	exchange(&byte, 1);
}

void peer_connect(struct end *end)
{
	struct address address;

	end_make_qp(end);
	address = end_address(end);
	exchange(&address, sizeof(address));
	end_connect(end, address);
	peer_meet();
}
