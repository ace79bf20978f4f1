# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# For rdma-core's tree, as providers/weft. Outside it, qemu/guest/Makefile builds these sources.
rdma_provider(weft
  ah.c
  cq.c
  dm.c
  domain.c
  mr.c
  poll.c
  qp.c
  queue.c
  recv.c
  send.c
  srq.c
  weft.c
  wr.c
)
