/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Found only on kernels that still declare the block iterator here. */
#include <rdma/ib_umem.h>
#include <rdma/ib_verbs.h>
