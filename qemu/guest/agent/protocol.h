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
#define AGENT_WINDOW		0x100000
/* The most bytes that follow a frame's header. */
#define AGENT_MAX_PAYLOAD	0x20000

/*
 * From the supervisor. A script of "value" bytes follows, and "stream" says
 * what its streams are: one of AGENT_ON_*.
 */
#define AGENT_START		1
/* From the supervisor. "value" is the terminal's rows << 16 | columns. */
#define AGENT_RESIZE		2
/* From the supervisor: close the streams, and forget the session. */
#define AGENT_HANG_UP		3
/* From a stream's sender. "value" bytes follow; none means the stream's end. */
#define AGENT_DATA		4
/* From a stream's receiver, which has passed on "value" more bytes. */
#define AGENT_CREDIT		5
/* From the supervisor: nobody reads this stream any more. */
#define AGENT_STOP		6
/* The agent's last frame of a session. "value" is the shell's exit status. */
#define AGENT_EXIT		7

#define AGENT_ON_PIPES		0
/* These two have one descriptor for streams 0 and 1. */
#define AGENT_ON_TERMINAL	1
#define AGENT_ON_SOCKET		2

/* Hosts and guests are all little-endian. */
struct agent_frame {
	__u32 session;
	__u16 kind;
	__u16 stream;
	__u32 value;
};

#endif
