// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The provider's mappings of its device, on a native host.
 *
 * No store can wake the fabric there, so a wake page is an eventfd. What stands for the page's
 * address is odd, and has that descriptor and the device's in its upper bits.
 */
#include <sys/syscall.h>
#include <unistd.h>

#undef mmap
#undef munmap

#define WEFT_FD_BITS		24
#define WEFT_EVENTFD_SHIFT	16
#define WEFT_DEVICE_SHIFT	(WEFT_EVENTFD_SHIFT + WEFT_FD_BITS)

static bool weft_is_eventfd(const void *addr)
{
	return (uintptr_t)addr & 1;
}

static int weft_fd_in(const void *addr, int shift)
{
	return (uintptr_t)addr >> shift & ((1 << WEFT_FD_BITS) - 1);
}

void *weft_mmap(void *addr, size_t size, int protection, int flags, int fd, off_t offset)
{
	struct weft_call call = { WEFT_CALL_MMAP, fd, .size = size, .argument = offset };
	int given = -1;
	long result;

	if (fd < 0 || !weft_native_call)
		return mmap(addr, size, protection, flags, fd, offset);
	result = weft_native_call(&call, &given);
	if (result < 0) {
		errno = -result;
		return MAP_FAILED;
	}
	if (result == WEFT_MAPS_WAKE_PAGE)
		return (void *)((uintptr_t)fd << WEFT_DEVICE_SHIFT |
				(uintptr_t)given << WEFT_EVENTFD_SHIFT | 1);
	addr = mmap(addr, size, protection, flags, given, offset);
	close(given);
	return addr;
}

int weft_munmap(void *addr, size_t size)
{
	if (weft_is_eventfd(addr))
		return close(weft_fd_in(addr, WEFT_EVENTFD_SHIFT));
	return munmap(addr, size);
}

/* Posting is no point of cancellation, as write() would be. */
void weft_write_wake_page(void *addr, __le32 value)
{
	static const uint64_t one = 1;

	if (weft_is_eventfd(addr))
		syscall(SYS_write, weft_fd_in(addr, WEFT_EVENTFD_SHIFT), &one, sizeof(one));
	else
		mmio_write32_le(addr, value);
}

__le32 weft_read_wake_page(const void *addr)
{
	struct weft_call call = {
		.kind = WEFT_CALL_VERB_ERROR,
		.fd = weft_fd_in(addr, WEFT_DEVICE_SHIFT),
		.argument = ((uint16_t)(uintptr_t)addr - WEFT_WAKE_VERBS) / sizeof(__le32),
	};

	if (weft_is_eventfd(addr))
		return htole32(weft_native_call(&call, NULL));
	return mmio_read32_le(addr);
}
