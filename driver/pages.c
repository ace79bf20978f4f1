// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The page tables through which the device finds regions and queues. */
#include <rdma/iter.h>

#include "weft.h"

struct weft_dma_page *weft_dma_pages_alloc(struct weft_dev *dev, unsigned long count, size_t size)
{
	struct weft_dma_page *pages;
	unsigned long i;

	pages = kvzalloc_objs(*pages, count);
	if (!pages)
		return NULL;

	for (i = 0; i < count; i++) {
		pages[i].cpu = dma_alloc_coherent(&dev->pdev->dev, size, &pages[i].dma, GFP_KERNEL);
		if (!pages[i].cpu) {
			weft_dma_pages_free(dev, pages, i, size);
			return NULL;
		}
	}
	return pages;
}

void weft_dma_pages_free(struct weft_dev *dev, struct weft_dma_page *pages, unsigned long count,
			 size_t size)
{
	while (pages && count--)
		dma_free_coherent(&dev->pdev->dev, size, pages[count].cpu, pages[count].dma);
	kvfree(pages);
}

/* Sets entry @index of one level of the page table. @level is that level's first table. */
static void weft_set_entry(struct weft_dma_page *level, unsigned long index, dma_addr_t target)
{
	__le64 *entries = level[index / WEFT_TABLE_ENTRIES].cpu;

	weft_write_entry(&entries[index % WEFT_TABLE_ENTRIES], target);
}

static unsigned long weft_tables_for(unsigned long entries)
{
	return DIV_ROUND_UP(entries, WEFT_TABLE_ENTRIES);
}

/* Allocates and links the tables. The caller then calls weft_page_table_set() per page. */
int weft_page_table_init(struct weft_dev *dev, struct weft_page_table *table, unsigned long pages,
			 unsigned int page_shift)
{
	struct weft_dma_page *level;
	unsigned long count, i;

	*table = (struct weft_page_table){ .desc.page_shift = page_shift };
	for (count = pages; count > 1; table->desc.levels++) {
		count = weft_tables_for(count);
		table->count += count;
	}
	if (table->desc.levels > WEFT_MAX_LEVELS)
		return -EINVAL;
	if (!table->count)
		return 0;

	table->tables = weft_dma_pages_alloc(dev, table->count, WEFT_TABLE_SIZE);
	if (!table->tables)
		return -ENOMEM;

	level = table->tables;
	for (count = weft_tables_for(pages); count > 1; count = weft_tables_for(count)) {
		for (i = 0; i < count; i++)
			weft_set_entry(level + count, i, level[i].dma);
		level += count;
	}
	table->desc.root = cpu_to_le64(level->dma);
	return 0;
}

void weft_page_table_set(struct weft_page_table *table, unsigned long index, dma_addr_t page)
{
	if (table->tables)
		weft_set_entry(table->tables, index, page);
	else
		table->desc.root = cpu_to_le64(page);
}

/* Uses the largest of @page_sizes that the memory allows, so huge pages make small tables. */
int weft_page_table_from_umem(struct weft_dev *dev, struct weft_page_table *table,
			      struct ib_umem *umem, unsigned long page_sizes, u64 iova)
{
	unsigned long size = ib_umem_find_best_pgsz(umem, page_sizes, iova);
	struct ib_block_iter iter;
	unsigned long i = 0;
	int err;

	if (!size)
		return -EINVAL;

	err = weft_page_table_init(dev, table, ib_umem_num_dma_blocks(umem, size), ilog2(size));
	if (err)
		return err;

	table->desc.offset = cpu_to_le32(ib_umem_dma_offset(umem, size));
	rdma_umem_for_each_dma_block(umem, &iter, size)
		weft_page_table_set(table, i++, rdma_block_iter_dma_address(&iter));
	return 0;
}

void weft_page_table_cleanup(struct weft_dev *dev, struct weft_page_table *table)
{
	weft_dma_pages_free(dev, table->tables, table->count, WEFT_TABLE_SIZE);
}
