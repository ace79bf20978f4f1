// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The guest's end of "weft exec": it runs the supervisor's sessions, as
 * protocol.h describes. It exits when the supervisor disconnects, and init
 * starts it again.
 *
 * usage: agent INPUT-PORT OUTPUT-PORT
 *        agent    on a native host, with sockets for descriptors 3 and 4
 *
 * One port for both directions would lose wake-ups: a poll for room to write
 * can make the virtio driver take a buffer that has just arrived, and the
 * interrupt handler then finds none and wakes nobody.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utmp.h>

#include "protocol.h"

#define MAX_SESSIONS	1024
/* The status of a session that could not start, as for weft's own failures. */
#define CANNOT_START	125

struct session {
	__u32 id;
	pid_t shell;		/* 0 once it has exited */
	int status;
	int medium;		/* AGENT_ON_* */
	int fd[3];		/* our end of each stream, or -1 */
	__u32 credit[3];	/* of the two output streams */

	/* Input on its way to the shell: a ring of AGENT_WINDOW bytes. */
	char *input;
	size_t received, written;
	bool input_has_ended;
};

static struct session sessions[MAX_SESSIONS];
static int session_count;
static int input_port = 3, output_port = 4;

static struct {
	struct agent_frame header;
	char payload[AGENT_MAX_PAYLOAD + 1];
} frame;

static void receive(void *buffer, size_t size)
{
	for (ssize_t done; size; size -= done, buffer += done) {
		done = read(input_port, buffer, size);
		if (done <= 0)
			exit(0);
	}
}

/*
 * After a suspend, Linux may never learn that the supervisor is there, and a blocking write would
 * then hang. A new agent opens the ports afresh.
 */
static void await_room(void)
{
	struct pollfd ports[] = { { input_port, 0 }, { output_port, POLLOUT } };

	if (poll(ports, 2, -1) > 0 && ports[0].revents)
		exit(0);
}

/* An AGENT_DATA frame's bytes are in frame.payload already. */
static void send_frame(__u32 session, int kind, int stream, __u32 value)
{
	size_t size = sizeof(frame.header) + (kind == AGENT_DATA ? value : 0);
	const char *bytes = (char *)&frame;

	frame.header = (struct agent_frame){ session, kind, stream, value };
	for (ssize_t done; size; size -= done, bytes += done) {
		while ((done = write(output_port, bytes, size)) < 0 && errno == EAGAIN)
			await_room();
		if (done <= 0)
			exit(0);
	}
}

static void close_fd(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static void forget(struct session *session)
{
	for (int stream = 0; stream < 3; stream++)
		close_fd(&session->fd[stream]);
	free(session->input);
	*session = sessions[--session_count];
}

static bool open_pipes(int ours[3], int theirs[3])
{
	for (int stream = 0; stream < 3; stream++) {
		int ends[2];

		if (pipe2(ends, O_CLOEXEC))
			return false;
		ours[stream] = ends[stream == 0];
		theirs[stream] = ends[stream != 0];
		fcntl(ours[stream], F_SETPIPE_SZ, 2 * AGENT_MAX_PAYLOAD);
		fcntl(ours[stream], F_SETFL, O_NONBLOCK);
	}
	return true;
}

/* Makes stream 1 the same as stream 0. */
static bool share_one(int ours[3], int theirs[3])
{
	fcntl(ours[0], F_SETFL, O_NONBLOCK);
	ours[1] = dup(ours[0]);
	theirs[1] = dup(theirs[0]);
	return ours[1] >= 0 && theirs[1] >= 0;
}

static bool open_terminal(int ours[3], int theirs[3])
{
	return !openpty(&ours[0], &theirs[0], NULL, NULL, NULL) && share_one(ours, theirs);
}

/* A socket takes its memory in larger pieces than a pipe, and so is faster. */
static bool open_socket(int ours[3], int theirs[3])
{
	int ends[2], size = AGENT_WINDOW;

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
		return false;
	for (int end = 0; end < 2; end++)
		setsockopt(ends[end], SOL_SOCKET, SO_SNDBUFFORCE, &size, sizeof(size));
	ours[0] = ends[0];
	theirs[0] = ends[1];
	theirs[2] = open("/dev/null", O_WRONLY);
	return share_one(ours, theirs);
}

static bool (*const open_streams[])(int ours[3], int theirs[3]) = {
	[AGENT_ON_PIPES] = open_pipes,
	[AGENT_ON_TERMINAL] = open_terminal,
	[AGENT_ON_SOCKET] = open_socket,
};

static void become_shell(const char *script, int medium, int fd[3])
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (medium == AGENT_ON_TERMINAL) {
		login_tty(fd[0]);
	} else {
		setsid();
		for (int stream = 0; stream < 3; stream++)
			dup2(fd[stream], stream);
	}
	closefrom(3);
	execl("/bin/sh", "sh", "-c", script, NULL);
	err(CANNOT_START, "/bin/sh");
}

static void start(__u32 id, int medium, const char *script)
{
	struct session *session = &sessions[session_count];
	int theirs[3] = { -1, -1, -1 };
	int length;

	errno = EMFILE;
	if (session_count == MAX_SESSIONS)
		goto refuse;
	session_count++;
	*session = (struct session){
		.id = id,
		.shell = -1,
		.medium = medium,
		.fd = { -1, -1, -1 },
		.credit = { 0, AGENT_WINDOW, AGENT_WINDOW },
		.input = malloc(AGENT_WINDOW),
	};
	if (session->input && open_streams[medium](session->fd, theirs))
		session->shell = fork();
	if (!session->shell)
		become_shell(script, medium, theirs);
	for (int stream = 0; stream < 3; stream++)
		close_fd(&theirs[stream]);
	if (session->shell > 0)
		return;
	forget(session);
refuse:
	length = snprintf(frame.payload, AGENT_MAX_PAYLOAD,
			  "weft: the guest cannot run a command: %m\n");
	send_frame(id, AGENT_DATA, medium == AGENT_ON_TERMINAL ? 1 : 2, length);
	send_frame(id, AGENT_EXIT, 0, CANNOT_START);
}

/* Straight into the ring: under emulation, each copy counts. */
static void receive_input(struct session *session, size_t size)
{
	size_t at = session->received % AGENT_WINDOW;
	size_t first = MIN(size, AGENT_WINDOW - at);

	receive(session->input + at, first);
	receive(session->input, size - first);
	session->received += size;
	session->input_has_ended = !size;
}

static struct session *find(__u32 id)
{
	for (int i = 0; i < session_count; i++)
		if (sessions[i].id == id)
			return &sessions[i];
	return NULL;
}

static void take_frame(void)
{
	struct agent_frame header;
	struct session *session;
	bool starts;

	receive(&header, sizeof(header));
	session = find(header.session);
	starts = header.kind == AGENT_START;
	if (header.stream > 2 ||
	    ((starts || header.kind == AGENT_DATA) && header.value > AGENT_MAX_PAYLOAD))
		errx(1, "a frame is malformed");

	if (starts) {
		receive(frame.payload, header.value);
		frame.payload[header.value] = 0;
		start(header.session, header.stream, frame.payload);
	} else if (!session) { /* its AGENT_EXIT is on its way */
		receive(frame.payload, header.kind == AGENT_DATA ? header.value : 0);
	} else if (header.kind == AGENT_DATA) {
		receive_input(session, header.value);
	} else if (header.kind == AGENT_CREDIT) {
		session->credit[header.stream] += header.value;
	} else if (header.kind == AGENT_STOP) {
		if (session->medium == AGENT_ON_SOCKET)
			shutdown(session->fd[header.stream], SHUT_RD);
		close_fd(&session->fd[header.stream]);
	} else if (header.kind == AGENT_RESIZE) {
		struct winsize size = { header.value >> 16, header.value & 0xffff };

		ioctl(session->fd[1], TIOCSWINSZ, &size);
	} else if (header.kind == AGENT_HANG_UP) {
		forget(session);
	}
}

static void pass_input(struct session *session)
{
	size_t at = session->written % AGENT_WINDOW;
	size_t size = MIN(session->received - session->written, AGENT_WINDOW - at);
	ssize_t done = write(session->fd[0], session->input + at, size);

	if (done > 0) {
		session->written += done;
		send_frame(session->id, AGENT_CREDIT, 0, done);
	} else if (errno != EAGAIN) {
		close_fd(&session->fd[0]);
	}
}

/* A terminal's output ends with its shell, even if "nohup" keeps it open. */
static bool is_draining(const struct session *session)
{
	return session->medium == AGENT_ON_TERMINAL && !session->shell;
}

static void pass_output(struct session *session, int stream)
{
	ssize_t size = read(session->fd[stream], frame.payload,
			    MIN(session->credit[stream], AGENT_MAX_PAYLOAD));

	if (size < 0 && errno == EAGAIN && !is_draining(session))
		return;
	size = MAX(size, 0);
	session->credit[stream] -= size;
	send_frame(session->id, AGENT_DATA, stream, size);
	if (!size)
		close_fd(&session->fd[stream]);
}

static void reap(int signals)
{
	struct signalfd_siginfo info;
	int status;
	pid_t pid;

	while (read(signals, &info, sizeof(info)) > 0)
		;
	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		for (int i = 0; i < session_count; i++) {
			if (sessions[i].shell != pid)
				continue;
			sessions[i].shell = 0;
			sessions[i].status = WIFSIGNALED(status) ?
				128 + WTERMSIG(status) : WEXITSTATUS(status);
		}
	}
}

/* Moves the streams that are ready, and ends the session once all is sent. */
static void serve(struct session *session, const struct pollfd polled[3])
{
	if (polled[0].revents)
		pass_input(session);
	for (int stream = 1; stream < 3; stream++)
		if (polled[stream].revents)
			pass_output(session, stream);
	while (is_draining(session) && session->fd[1] >= 0 && session->credit[1])
		pass_output(session, 1);

	if (session->input_has_ended && session->written == session->received) {
		if (session->medium == AGENT_ON_SOCKET)
			shutdown(session->fd[0], SHUT_WR);
		close_fd(&session->fd[0]);
	}
	if (!session->shell && session->fd[1] < 0 && session->fd[2] < 0) {
		send_frame(session->id, AGENT_EXIT, 0, session->status);
		forget(session);
	}
}

static void watch(const struct session *session, struct pollfd polled[3])
{
	bool has_input = session->written != session->received;

	polled[0] = (struct pollfd){ has_input ? session->fd[0] : -1, POLLOUT };
	for (int stream = 1; stream < 3; stream++)
		polled[stream] = (struct pollfd){
			session->credit[stream] ? session->fd[stream] : -1, POLLIN
		};
}

static void take_turn(int signals)
{
	static struct pollfd polled[2 + 3 * MAX_SESSIONS];
	static const struct pollfd none[3];

	polled[0] = (struct pollfd){ input_port, POLLIN };
	polled[1] = (struct pollfd){ signals, POLLIN };
	for (int i = 0; i < session_count; i++)
		watch(&sessions[i], &polled[2 + 3 * i]);
	if (poll(polled, 2 + 3 * session_count, -1) < 0)
		return;

	if (polled[1].revents)
		reap(signals);
	/* Backwards, since forget() moves the last session. */
	for (int i = session_count - 1; i >= 0; i--)
		serve(&sessions[i], &polled[2 + 3 * i]);
	if (polled[0].revents) {
		take_frame();
		for (int i = session_count - 1; i >= 0; i--)
			serve(&sessions[i], none);
	}
}

/* The supervisor connects when it sees the input port open. */
static void open_ports(const char *input, const char *output)
{
	output_port = open(output, O_WRONLY | O_NONBLOCK);
	input_port = open(input, O_RDWR);
	if (output_port < 0 || input_port < 0)
		err(1, "cannot open the ports");
	/* Until then a read gives the end of the file, but a write waits. */
	if (write(input_port, "\n", 1) < 0)
		err(1, "cannot wait for the supervisor");
}

int main(int argc, char **argv)
{
	sigset_t blocked;
	int signals;

	if (argc != 1 && argc != 3)
		errx(2, "usage: agent [INPUT-PORT OUTPUT-PORT]");
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGCHLD);
	sigaddset(&blocked, SIGPIPE);
	sigprocmask(SIG_BLOCK, &blocked, NULL);
	signals = signalfd(-1, &blocked, SFD_NONBLOCK);

	if (signals < 0)
		err(1, "signalfd");
	if (argc == 3)
		open_ports(argv[1], argv[2]);
	for (;;)
		take_turn(signals);
}
