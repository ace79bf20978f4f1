// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Reads /proc/self/maps, whose lines start as in "7f12a000-7f12c000 rw-p". */
#include "preload.h"

struct reader {
	long fd;
	long size, at;
	char bytes[1024];
};

/* Returns 0 at the end. */
static char take(struct reader *reader)
{
	if (reader->at >= reader->size) {
		reader->size = SYS(read, reader->fd, reader->bytes, sizeof(reader->bytes));
		reader->at = 0;
	}
	return reader->size > 0 ? reader->bytes[reader->at++] : 0;
}

/* Also takes the character that ends it. */
static uintptr_t take_number(struct reader *reader)
{
	uintptr_t number = 0;

	for (char digit; (digit = take(reader)) >= '0';)
		number = 16 * number + hex_digit(digit);
	return number;
}

struct mapping mapping_at(uintptr_t address)
{
	struct reader reader = { SYS(openat, AT_FDCWD, "/proc/self/maps", O_CLOEXEC) };
	struct mapping found = { UINTPTR_MAX };

	do {
		uintptr_t start = take_number(&reader);
		uintptr_t end = take_number(&reader);
		char mark = 0;

		for (int i = 0; i < 4; i++)
			mark = take(&reader);
		if (address < end) {
			found = (struct mapping){ address < start ? start : end, address >= start,
						  mark == 's' };
			break;
		}
		while (mark && mark != '\n')
			mark = take(&reader);
	} while (reader.size > 0);
	SYS(close, reader.fd);
	return found;
}
