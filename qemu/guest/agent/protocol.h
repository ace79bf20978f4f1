/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What a guest's agent and the lab's supervisor say to each other, over two
 * virtio serial ports. A session is one script, run by the guest's shell, and
 * its three standard streams.
 *
 * Each stream has a window of credit, as a virtual lane has, so that a reader
 * that stalls holds up no other stream.
 */
#ifndef WEFT_AGENT_PROTOCOL_H
#define WEFT_AGENT_PROTOCOL_H

#include <linux/types.h>

/* A stream's credit when its session starts. */
#define AGENT_WINDOW		0x80000
/* The most bytes that follow a frame's header. */
#define AGENT_MAX_PAYLOAD	0x20000

/* From the supervisor. A script of "value" bytes follows. */
#define AGENT_START		1
/* The same, with a terminal for streams 0 and 1, and no stream 2. */
#define AGENT_START_TERMINAL	2
/* From the supervisor. "value" is the terminal's rows << 16 | columns. */
#define AGENT_RESIZE		3
/* From the supervisor: close the streams, and forget the session. */
#define AGENT_HANG_UP		4
/* From a stream's sender. "value" bytes follow; none means the stream's end. */
#define AGENT_DATA		5
/* From a stream's receiver, which has passed on "value" more bytes. */
#define AGENT_CREDIT		6
/* From the supervisor: nobody reads this stream any more. */
#define AGENT_STOP		7
/* The agent's last frame of a session. "value" is the shell's exit status. */
#define AGENT_EXIT		8

/* Hosts and guests are all little-endian. */
struct agent_frame {
	__u32 session;
	__u16 kind;
	__u16 stream;
	__u32 value;
};

#endif
