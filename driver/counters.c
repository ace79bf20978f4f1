// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The hw_counters in sysfs: device and port counters that the PMA does not have. */
#include "weft.h"

/* Counters that other drivers also have use the same names, so existing tools work. */
static const struct rdma_stat_desc weft_counter_names[WEFT_COUNTERS] = {
	[WEFT_COUNTER_WRITE_REQUESTS].name = "rx_write_requests",
	[WEFT_COUNTER_READ_REQUESTS].name = "rx_read_requests",
	[WEFT_COUNTER_ATOMIC_REQUESTS].name = "rx_atomic_requests",
	[WEFT_COUNTER_DUPLICATE_REQUESTS].name = "duplicate_request",
	[WEFT_COUNTER_OUT_OF_SEQUENCE].name = "out_of_sequence",
	[WEFT_COUNTER_OUT_OF_BUFFER].name = "out_of_buffer",
	[WEFT_COUNTER_SEQUENCE_NAKS].name = "packet_seq_err",
	[WEFT_COUNTER_IMPLIED_NAKS].name = "implied_nak_seq_err",
	[WEFT_COUNTER_RNR_NAKS].name = "rnr_nak_retry_err",
	[WEFT_COUNTER_ACK_TIMEOUTS].name = "local_ack_timeout_err",
	[WEFT_COUNTER_REQUESTER_ERRORS].name = "req_errors",
	[WEFT_COUNTER_RESPONDER_ERRORS].name = "resp_errors",
	[WEFT_COUNTER_UNDELIVERABLE].name = "rx_undeliverable",
	[WEFT_COUNTER_FECNS].name = "rx_fecn",
	[WEFT_COUNTER_BECNS].name = "rx_becn",
	[WEFT_COUNTER_EARLY_PACKETS].name = "rx_early",
	[WEFT_COUNTER_BAD_ICRCS].name = "rx_icrc_encapsulated",
};

static const struct rdma_stat_desc weft_device_counter_names[WEFT_DEVICE_COUNTERS] = {
	[WEFT_COUNTER_RAM_READ_BYTES].name = "ram_read_bytes",
	[WEFT_COUNTER_RAM_WRITE_BYTES].name = "ram_write_bytes",
	[WEFT_COUNTER_PEER_READ_BYTES].name = "peer_read_bytes",
	[WEFT_COUNTER_PEER_WRITE_BYTES].name = "peer_write_bytes",
	[WEFT_COUNTER_OWN_READ_BYTES].name = "dm_read_bytes",
	[WEFT_COUNTER_OWN_WRITE_BYTES].name = "dm_write_bytes",
	[WEFT_COUNTER_PAGE_FAULTS].name = "page_faults",
	[WEFT_COUNTER_FAILED_PAGE_FAULTS].name = "failed_page_faults",
	[WEFT_COUNTER_INVALIDATIONS].name = "page_invalidations",
};

struct rdma_hw_stats *weft_alloc_hw_device_stats(struct ib_device *ibdev)
{
	return rdma_alloc_hw_stats_struct(weft_device_counter_names, WEFT_DEVICE_COUNTERS,
					  RDMA_HW_STATS_DEFAULT_LIFESPAN);
}

struct rdma_hw_stats *weft_alloc_hw_port_stats(struct ib_device *ibdev, u32 port)
{
	return rdma_alloc_hw_stats_struct(weft_counter_names, WEFT_COUNTERS,
					  RDMA_HW_STATS_DEFAULT_LIFESPAN);
}

int weft_get_hw_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats, u32 port, int index)
{
	struct weft_counters cmd = {};
	int i, err;

	err = weft_cmd(to_weft_dev(ibdev), WEFT_CMD_QUERY_COUNTERS, port, &cmd, sizeof(cmd));
	if (err)
		return err;

	for (i = 0; i < stats->num_counters; i++)
		stats->value[i] = le64_to_cpu(cmd.value[i]);
	return stats->num_counters;
}
