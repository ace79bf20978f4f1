// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Grows the heap while another thread frees, with a region registered and UCX's hooks in place. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "verbs.h"

#define UCM_EVENT_VM_UNMAPPED (1 << 17)
#define BLOCK 60000

static char *blocks[5000], *spare;

static void *free_for_ever(void *unused)
{
	for (;;)
		free(__atomic_exchange_n(&spare, malloc(20), __ATOMIC_SEQ_CST));
	return NULL;
}

static void ignore(int type, void *event, void *argument)
{
}

int main(void)
{
	void *ucx = dlopen("libucs.so.0", RTLD_NOW | RTLD_GLOBAL);
	int (*set_handler)(int events, int priority, void *handler, void *argument);
	pthread_t other;
	struct end end;

	set_handler = dlsym(ucx, "ucm_set_event_handler");
	must(set_handler && !set_handler(UCM_EVENT_VM_UNMAPPED, 0, ignore, NULL), "UCX's hooks");
	end_open(&end, 0, 4096);
	must(!pthread_create(&other, NULL, free_for_ever, NULL), "pthread_create");
	for (int i = 0; i < 5000; i++) {
		blocks[i] = malloc(BLOCK);
		blocks[i][BLOCK - 1] = i;
	}
	for (int i = 0; i < 5000; i++)
		must(blocks[i][BLOCK - 1] == (char)i, "a block has changed");
	return 0;
}
