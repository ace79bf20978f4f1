/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Stands in for <rdma/iter.h> on kernels that declare the block iterator in ib_umem.h. */
#include <rdma/ib_umem.h>
#include <rdma/ib_verbs.h>
