# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
TEST_GEN_PROGS := hostile_test memory_test queues_test

CFLAGS += -Wall -O2 -I$(selfdir) $(KHDR_INCLUDES)
LDLIBS += -libverbs -pthread

include ../../lib.mk

$(TEST_GEN_PROGS): verbs.c
