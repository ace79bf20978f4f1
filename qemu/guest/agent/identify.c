// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Turns a freshly booted system into one guest of one lab. A template is saved
 * while this waits, so all that came before is common to many guests. It gives
 * the kernel the guest's name, the time, and entropy of its own.
 *
 * usage: identify PORT
 *
 * It writes "waiting" to the port, and reads "NANOSECONDS SEED NAME".
 */
#include <err.h>
#include <fcntl.h>
#include <linux/random.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#define NSEC_PER_SEC	1000000000LL

static void reseed(const char *seed)
{
	int random = open("/dev/urandom", O_WRONLY);
	int bits = 256;

	if (write(random, seed, strlen(seed)) < 0 ||
	    ioctl(random, RNDADDTOENTCNT, &bits) || ioctl(random, RNDRESEEDCRNG))
		err(1, "cannot give the kernel its entropy");
}

int main(int argc, char **argv)
{
	char seed[129], name[65];
	struct timespec now;
	long long time;
	FILE *port;

	if (argc != 2)
		errx(2, "usage: identify PORT");
	port = fopen(argv[1], "r+");
	if (!port || dprintf(fileno(port), "waiting\n") < 0)
		err(1, "%s", argv[1]);
	if (fscanf(port, "%lld %128s %64s", &time, seed, name) != 3)
		errx(1, "the supervisor has not said which guest this is");

	now = (struct timespec){ time / NSEC_PER_SEC, time % NSEC_PER_SEC };
	if (clock_settime(CLOCK_REALTIME, &now) || sethostname(name, strlen(name)))
		err(1, "cannot set the time and the name");
	reseed(seed);
	return 0;
}
