// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Sparse page tables, for a region that may be as large as an address space. */
#include "weft.h"

static unsigned long weft_node_id(unsigned int level, unsigned long index)
{
	return index * WEFT_MAX_PAGED_LEVELS + level;
}

static void weft_link_node(struct weft_tree_node *node, dma_addr_t address)
{
	__le64 *entries = node->parent->page.cpu;

	dma_wmb();
	weft_write_entry(&entries[node->index % WEFT_TABLE_ENTRIES], address);
}

static void weft_free_node(struct weft_dev *dev, struct weft_tree_node *node)
{
	if (node->page.cpu)
		dma_free_coherent(&dev->pdev->dev, WEFT_TABLE_SIZE, node->page.cpu, node->page.dma);
	kfree(node);
}

/* The new node takes over the caller's reference to @parent. */
static struct weft_tree_node *weft_add_node(struct weft_dev *dev, struct weft_page_tree *tree,
					    struct weft_tree_node *parent, unsigned int level,
					    unsigned long index)
{
	struct weft_tree_node *node = kzalloc_obj(*node);

	if (!node)
		return NULL;

	*node = (struct weft_tree_node){ .parent = parent, .index = index, .level = level };
	node->page.cpu = dma_alloc_coherent(&dev->pdev->dev, WEFT_TABLE_SIZE, &node->page.dma,
					    GFP_KERNEL);
	if (!node->page.cpu ||
	    xa_insert(&tree->nodes, weft_node_id(level, index), node, GFP_KERNEL)) {
		weft_free_node(dev, node);
		return NULL;
	}
	if (parent)
		weft_link_node(node, node->page.dma);
	return node;
}

/* Returns leaf table @index with a reference, creating it and its ancestors as needed. */
struct weft_tree_node *weft_tree_get_leaf(struct weft_dev *dev, struct weft_page_tree *tree,
					  unsigned long index)
{
	struct weft_tree_node *parent = tree->root, *node;
	unsigned int level = tree->levels - 1;
	unsigned long place;

	parent->users++;
	while (level--) {
		place = (u64)index >> (level * WEFT_TABLE_SHIFT);
		node = xa_load(&tree->nodes, weft_node_id(level, place));
		if (node)
			parent->users--;
		else
			node = weft_add_node(dev, tree, parent, level, place);
		if (!node) {
			weft_tree_put(dev, tree, parent);
			return NULL;
		}
		node->users++;
		parent = node;
	}
	return parent;
}

void weft_tree_put(struct weft_dev *dev, struct weft_page_tree *tree, struct weft_tree_node *node)
{
	struct weft_tree_node *parent;

	for (; node && !--node->users; node = parent) {
		parent = node->parent;
		if (parent) {
			weft_link_node(node, 0);
			weft_invalidate_pages(dev);
		}
		xa_erase(&tree->nodes, weft_node_id(node->level, node->index));
		weft_free_node(dev, node);
	}
}

int weft_tree_init(struct weft_dev *dev, struct weft_page_tree *tree, u64 last_offset)
{
	unsigned int bits = fls64(last_offset >> WEFT_MIN_PAGE_SHIFT);

	xa_init(&tree->nodes);
	tree->levels = max(DIV_ROUND_UP(bits, WEFT_TABLE_SHIFT), 1U);
	tree->root = weft_add_node(dev, tree, NULL, tree->levels - 1, 0);
	if (!tree->root)
		return -ENOMEM;
	tree->root->users = 1;
	return 0;
}

void weft_tree_cleanup(struct weft_dev *dev, struct weft_page_tree *tree)
{
	weft_tree_put(dev, tree, tree->root);
	xa_destroy(&tree->nodes);
}
