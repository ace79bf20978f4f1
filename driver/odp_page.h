/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef WEFT_ODP_PAGE_H
#define WEFT_ODP_PAGE_H

#include <linux/hmm.h>
#include <linux/pci-p2pdma.h>
#include <rdma/ib_umem_odp.h>
#include <weft/commands.h>

/* After ib_umem_odp_map_dma_and_lock(): a page's bus address and flags, or 0 if it has none. */
static inline u64 weft_odp_page(struct ib_umem_odp *umem, unsigned long index)
{
	unsigned long pfn = umem->map.pfn_list[index];
	struct device *device = umem->umem.ibdev->dma_device;
	struct pci_p2pdma_map_state peer = {};
	dma_addr_t address;

	if (!(pfn & HMM_PFN_VALID))
		return 0;

	address = hmm_dma_map_pfn(device, &umem->map, index, &peer);
	if (dma_mapping_error(device, address))
		return 0;
	return address | WEFT_PAGE_PRESENT | (pfn & HMM_PFN_WRITE ? WEFT_PAGE_WRITABLE : 0);
}

#endif
