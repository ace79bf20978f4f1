// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The counters that the PMA does not have: of the device, of a port, and of a set of QPs. */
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
	[WEFT_COUNTER_ECN_MARKS].name = "np_ecn_marked_roce_packets",
	[WEFT_COUNTER_CNPS_SENT].name = "np_cnp_sent",
	[WEFT_COUNTER_CNPS_HANDLED].name = "rp_cnp_handled",
	[WEFT_COUNTER_CNPS_IGNORED].name = "rp_cnp_ignored",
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

static int weft_read_counters(struct ib_device *ibdev, enum weft_cmd_opcode opcode, u32 object,
			      struct rdma_hw_stats *stats)
{
	struct weft_counters cmd = {};
	int i, err;

	err = weft_cmd(to_weft_dev(ibdev), opcode, object, &cmd, sizeof(cmd));
	if (err)
		return err;

	for (i = 0; i < stats->num_counters; i++)
		stats->value[i] = le64_to_cpu(cmd.value[i]);
	return 0;
}

/* The core adds the counter sets to a port's counters. */
int weft_get_hw_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats, u32 port, int index)
{
	return weft_read_counters(ibdev, WEFT_CMD_QUERY_COUNTERS, port, stats) ?:
	       stats->num_counters;
}

/* The core calls this without checking for it, and the driver has nothing to set up. */
void weft_counter_init(struct rdma_counter *counter)
{
}

struct rdma_hw_stats *weft_counter_alloc_stats(struct rdma_counter *counter)
{
	return weft_alloc_hw_port_stats(counter->device, counter->port);
}

int weft_counter_update_stats(struct rdma_counter *counter)
{
	return weft_read_counters(counter->device, WEFT_CMD_QUERY_COUNTER_SET, counter->id,
				  counter->stats);
}

static int weft_counter_alloc(struct rdma_counter *counter)
{
	struct weft_dev *dev = to_weft_dev(counter->device);
	int number, err;

	number = ida_alloc_range(&dev->counter_sets, 1, le32_to_cpu(dev->info.max_counter_sets) - 1,
				 GFP_KERNEL);
	if (number < 0)
		return number;

	err = weft_cmd(dev, WEFT_CMD_CREATE_COUNTER_SET, number, NULL, 0);
	if (err)
		ida_free(&dev->counter_sets, number);
	else
		counter->id = number;
	return err;
}

int weft_counter_dealloc(struct rdma_counter *counter)
{
	struct weft_dev *dev = to_weft_dev(counter->device);
	int err = weft_cmd_destroy(dev, WEFT_CMD_DESTROY_COUNTER_SET, counter->id);

	if (!err)
		ida_free(&dev->counter_sets, counter->id);
	return err;
}

static int weft_bind_counter_set(struct ib_qp *ibqp, u32 set)
{
	struct weft_bind_counter_set cmd = { cpu_to_le32(set) };

	return weft_cmd(to_weft_dev(ibqp->device), WEFT_CMD_BIND_COUNTER_SET,
			to_weft_qp(ibqp)->object.number, &cmd, sizeof(cmd));
}

int weft_counter_bind_qp(struct rdma_counter *counter, struct ib_qp *ibqp, u32 port)
{
	bool is_new = !counter->id;
	int err;

	err = is_new ? weft_counter_alloc(counter) : 0;
	if (err)
		return err;

	err = weft_bind_counter_set(ibqp, counter->id);
	if (!err)
		ibqp->counter = counter;
	else if (is_new)
		weft_counter_dealloc(counter);
	return err;
}

int weft_counter_unbind_qp(struct ib_qp *ibqp, u32 port)
{
	int err = weft_bind_counter_set(ibqp, 0);

	if (err && err != -EIO)
		return err;
	ibqp->counter = NULL;
	return 0;
}
