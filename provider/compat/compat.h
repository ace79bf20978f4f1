/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Gives the provider, which is written for rdma-core 56, those interfaces in later versions. */
#ifndef WEFT_COMPAT_H
#define WEFT_COMPAT_H

#include <infiniband/driver.h>

#endif
