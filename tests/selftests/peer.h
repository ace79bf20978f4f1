/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The other end of a test, in another guest. The two keep in step over TCP. */
#ifndef WEFT_TEST_PEER_H
#define WEFT_TEST_PEER_H

#include "verbs.h"

/* With no @server, this end is the server. */
void peer_join(const char *server);
void peer_meet(void);
/* Makes a QP, and connects it to the one that the peer makes. */
void peer_connect(struct end *end);

#endif
