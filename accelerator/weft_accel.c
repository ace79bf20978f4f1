// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A stand-in for a GPU's driver, on QEMU's ivshmem device. It hands out the
 * memory behind a BAR as dma-bufs, which other devices reach peer to peer, and
 * moves or revokes them on request.
 *
 * Lock order: the device's @lock, then a buffer's reservation.
 */
#include <linux/dma-buf.h>
#include <linux/dma-resv.h>
#include <linux/genalloc.h>
#include <linux/io.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <misc/weft_accel.h>

#define ACCEL_PCI_DEVICE	0x1110
#define ACCEL_BAR		2
/* Limited because a buffer must fit in one scatterlist entry. */
#define ACCEL_MAX_BUFFER	SZ_2G

/* Reference counted: each open file and each buffer keeps the device's state alive. */
struct accel {
	struct kref refs;
	struct miscdevice misc;
	phys_addr_t base;
	struct gen_pool *pool;
	/* Protects @buffers, and @bytes, which is null once the device has gone. */
	struct mutex lock;
	struct list_head buffers;
	void *bytes;
};

/* The dma-buf's reservation lock protects @address and the fields after it. */
struct accel_buffer {
	struct accel *accel;
	struct dma_buf *dmabuf;
	struct inode *inode;	/* the dma-buf file's; the file may be freed first */
	struct list_head link;
	size_t size;
	phys_addr_t address;
	struct list_head mappings;
	unsigned int pins;
	bool revoked;
};

struct accel_mapping {
	struct sg_table table;
	struct list_head link;	/* empty once it has been unmapped */
	struct device *device;
	dma_addr_t dma;
};

static void *accel_bytes_at(struct accel *accel, phys_addr_t address)
{
	return accel->bytes + (address - accel->base);
}

static void accel_free(struct kref *refs)
{
	struct accel *accel = container_of(refs, struct accel, refs);

	if (accel->pool)
		gen_pool_destroy(accel->pool);
	kfree(accel);
}

/* The memory has no struct pages, so only peer-to-peer importers may attach. */
static int accel_attach(struct dma_buf *dmabuf, struct dma_buf_attachment *attachment)
{
	return attachment->peer2peer ? 0 : -EOPNOTSUPP;
}

static int accel_pin(struct dma_buf_attachment *attachment)
{
	struct accel_buffer *buffer = attachment->dmabuf->priv;

	buffer->pins++;
	return 0;
}

static void accel_unpin(struct dma_buf_attachment *attachment)
{
	struct accel_buffer *buffer = attachment->dmabuf->priv;

	buffer->pins--;
}

static struct sg_table *accel_map(struct dma_buf_attachment *attachment,
				  enum dma_data_direction direction)
{
	struct accel_buffer *buffer = attachment->dmabuf->priv;
	struct accel_mapping *mapping;

	if (buffer->revoked)
		return ERR_PTR(-ENODEV);

	mapping = kzalloc_obj(*mapping, GFP_KERNEL);
	if (!mapping || sg_alloc_table(&mapping->table, 1, GFP_KERNEL))
		goto err_mapping;

	mapping->device = attachment->dev;
	mapping->dma = dma_map_resource(mapping->device, buffer->address, buffer->size,
					DMA_BIDIRECTIONAL, 0);
	if (dma_mapping_error(mapping->device, mapping->dma))
		goto err_table;

	sg_dma_address(mapping->table.sgl) = mapping->dma;
	sg_dma_len(mapping->table.sgl) = buffer->size;
	list_add(&mapping->link, &buffer->mappings);
	return &mapping->table;

err_table:
	sg_free_table(&mapping->table);
err_mapping:
	kfree(mapping);
	return ERR_PTR(-ENOMEM);
}

static void accel_end_mapping(struct accel_buffer *buffer, struct accel_mapping *mapping)
{
	if (!list_empty(&mapping->link))
		dma_unmap_resource(mapping->device, mapping->dma, buffer->size, DMA_BIDIRECTIONAL,
				   0);
	list_del_init(&mapping->link);
}

static void accel_unmap(struct dma_buf_attachment *attachment, struct sg_table *table,
			enum dma_data_direction direction)
{
	struct accel_mapping *mapping = container_of(table, struct accel_mapping, table);

	accel_end_mapping(attachment->dmabuf->priv, mapping);
	sg_free_table(table);
	kfree(mapping);
}

static vm_fault_t accel_fault(struct vm_fault *vmf)
{
	struct accel_buffer *buffer = vmf->vma->vm_private_data;
	vm_fault_t result = VM_FAULT_SIGBUS;

	dma_resv_lock(buffer->dmabuf->resv, NULL);
	if (!buffer->revoked && vmf->pgoff < buffer->size >> PAGE_SHIFT)
		result = vmf_insert_pfn(vmf->vma, vmf->address,
					PHYS_PFN(buffer->address) + vmf->pgoff);
	dma_resv_unlock(buffer->dmabuf->resv);
	return result;
}

static const struct vm_operations_struct accel_vm_ops = {
	.fault = accel_fault,
};

static int accel_mmap(struct dma_buf *dmabuf, struct vm_area_struct *vma)
{
	if (!(vma->vm_flags & VM_SHARED))
		return -EINVAL;

	vm_flags_set(vma, VM_IO | VM_PFNMAP | VM_DONTEXPAND | VM_DONTDUMP);
	vma->vm_page_prot = pgprot_writecombine(vma->vm_page_prot);
	vma->vm_private_data = dmabuf->priv;
	vma->vm_ops = &accel_vm_ops;
	return 0;
}

static void accel_release_buffer(struct dma_buf *dmabuf)
{
	struct accel_buffer *buffer = dmabuf->priv;
	struct accel *accel = buffer->accel;

	mutex_lock(&accel->lock);
	list_del(&buffer->link);
	mutex_unlock(&accel->lock);
	gen_pool_free(accel->pool, buffer->address, buffer->size);
	iput(buffer->inode);
	kfree(buffer);
	kref_put(&accel->refs, accel_free);
}

static const struct dma_buf_ops accel_buffer_ops = {
	.attach = accel_attach,
	.pin = accel_pin,
	.unpin = accel_unpin,
	.map_dma_buf = accel_map,
	.unmap_dma_buf = accel_unmap,
	.mmap = accel_mmap,
	.release = accel_release_buffer,
};

/* Invalidates the CPU mappings, and the mappings of importers that have not pinned it. */
static void accel_withdraw(struct accel_buffer *buffer)
{
	dma_buf_invalidate_mappings(buffer->dmabuf);
	dma_resv_wait_timeout(buffer->dmabuf->resv, DMA_RESV_USAGE_BOOKKEEP, false,
			      MAX_SCHEDULE_TIMEOUT);
	unmap_mapping_range(buffer->inode->i_mapping, 0, 0, 1);
}

/* Poisons the old memory with 0xdd, to expose an importer that still uses it. */
static int accel_move(struct accel_buffer *buffer)
{
	struct accel *accel = buffer->accel;
	phys_addr_t address;

	if (buffer->revoked || buffer->pins)
		return buffer->revoked ? -ENODEV : -EBUSY;

	address = gen_pool_alloc(accel->pool, buffer->size);
	if (!address)
		return -ENOMEM;

	accel_withdraw(buffer);
	swap(buffer->address, address);
	memcpy(accel_bytes_at(accel, buffer->address), accel_bytes_at(accel, address),
	       buffer->size);
	memset(accel_bytes_at(accel, address), 0xdd, buffer->size);
	gen_pool_free(accel->pool, address, buffer->size);
	return 0;
}

/* The memory stays allocated until release, since a pinned importer may still use it. */
static int accel_revoke(struct accel_buffer *buffer)
{
	buffer->revoked = true;
	accel_withdraw(buffer);
	return 0;
}

static int accel_unmap_silently(struct accel_buffer *buffer)
{
	struct accel_mapping *mapping, *next;

	list_for_each_entry_safe(mapping, next, &buffer->mappings, link)
		accel_end_mapping(buffer, mapping);
	return 0;
}

static int accel_change_locked(struct accel_buffer *buffer, int (*change)(struct accel_buffer *))
{
	int err;

	dma_resv_lock(buffer->dmabuf->resv, NULL);
	err = change(buffer);
	dma_resv_unlock(buffer->dmabuf->resv);
	return err;
}

static int accel_change(struct accel *accel, const s32 __user *argument,
			int (*change)(struct accel_buffer *))
{
	struct accel_buffer *buffer;
	struct dma_buf *dmabuf;
	int fd, err = -EINVAL;

	if (get_user(fd, argument))
		return -EFAULT;

	dmabuf = dma_buf_get(fd);
	if (IS_ERR(dmabuf))
		return PTR_ERR(dmabuf);

	buffer = dmabuf->priv;
	if (dmabuf->ops == &accel_buffer_ops && buffer->accel == accel) {
		mutex_lock(&accel->lock);
		err = accel_change_locked(buffer, change);
		mutex_unlock(&accel->lock);
	}
	dma_buf_put(dmabuf);
	return err;
}

static struct dma_buf *accel_export_locked(struct accel *accel, struct accel_buffer *buffer)
{
	DEFINE_DMA_BUF_EXPORT_INFO(info);

	if (!accel->bytes)
		return ERR_PTR(-ENODEV);

	buffer->address = gen_pool_alloc(accel->pool, buffer->size);
	if (!buffer->address)
		return ERR_PTR(-ENOMEM);
	memset(accel_bytes_at(accel, buffer->address), 0, buffer->size);

	info.ops = &accel_buffer_ops;
	info.size = buffer->size;
	info.flags = O_RDWR;
	info.priv = buffer;
	buffer->dmabuf = dma_buf_export(&info);
	if (IS_ERR(buffer->dmabuf)) {
		gen_pool_free(accel->pool, buffer->address, buffer->size);
	} else {
		buffer->inode = file_inode(buffer->dmabuf->file);
		ihold(buffer->inode);
		kref_get(&accel->refs);
		list_add(&buffer->link, &accel->buffers);
	}
	return buffer->dmabuf;
}

static int accel_alloc(struct accel *accel, const u64 __user *argument)
{
	struct accel_buffer *buffer;
	struct dma_buf *dmabuf;
	u64 size;
	int fd;

	if (copy_from_user(&size, argument, sizeof(size)))
		return -EFAULT;
	if (!size || size > ACCEL_MAX_BUFFER)
		return -EINVAL;

	buffer = kzalloc_obj(*buffer, GFP_KERNEL);
	if (!buffer)
		return -ENOMEM;
	buffer->accel = accel;
	buffer->size = PAGE_ALIGN(size);
	INIT_LIST_HEAD(&buffer->mappings);

	mutex_lock(&accel->lock);
	dmabuf = accel_export_locked(accel, buffer);
	mutex_unlock(&accel->lock);
	if (IS_ERR(dmabuf)) {
		kfree(buffer);
		return PTR_ERR(dmabuf);
	}
	fd = dma_buf_fd(dmabuf, O_CLOEXEC);
	if (fd < 0)
		dma_buf_put(dmabuf);
	return fd;
}

static long accel_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct accel *accel = container_of(file->private_data, struct accel, misc);
	const void __user *user = (const void __user *)argument;

	switch (command) {
	case WEFT_ACCEL_ALLOC:
		return accel_alloc(accel, user);
	case WEFT_ACCEL_MOVE:
		return accel_change(accel, user, accel_move);
	case WEFT_ACCEL_REVOKE:
		return accel_change(accel, user, accel_revoke);
	case WEFT_ACCEL_UNMAP:
		/* The importer keeps a DMA address that may be reused for any memory. */
		if (!capable(CAP_SYS_RAWIO))
			return -EPERM;
		return accel_change(accel, user, accel_unmap_silently);
	default:
		return -ENOTTY;
	}
}

static int accel_open(struct inode *inode, struct file *file)
{
	kref_get(&container_of(file->private_data, struct accel, misc)->refs);
	return 0;
}

static int accel_close(struct inode *inode, struct file *file)
{
	kref_put(&container_of(file->private_data, struct accel, misc)->refs, accel_free);
	return 0;
}

static const struct file_operations accel_file_ops = {
	.owner = THIS_MODULE,
	.open = accel_open,
	.release = accel_close,
	.unlocked_ioctl = accel_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static int accel_start(struct pci_dev *pdev, struct accel *accel)
{
	resource_size_t size = pci_resource_len(pdev, ACCEL_BAR);
	int err;

	err = pcim_enable_device(pdev);
	if (err)
		return err;

	accel->base = pci_resource_start(pdev, ACCEL_BAR);
	accel->bytes = devm_memremap(&pdev->dev, accel->base, size, MEMREMAP_WC);
	if (IS_ERR(accel->bytes))
		return PTR_ERR(accel->bytes);

	accel->pool = gen_pool_create(PAGE_SHIFT, NUMA_NO_NODE);
	if (!accel->pool)
		return -ENOMEM;

	accel->misc.minor = MISC_DYNAMIC_MINOR;
	accel->misc.name = "weft-accel0";
	accel->misc.fops = &accel_file_ops;
	accel->misc.parent = &pdev->dev;
	accel->misc.mode = 0666;
	return gen_pool_add(accel->pool, accel->base, size, NUMA_NO_NODE) ?:
	       misc_register(&accel->misc);
}

static int accel_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct accel *accel = kzalloc_obj(*accel, GFP_KERNEL);
	int err;

	if (!accel)
		return -ENOMEM;
	kref_init(&accel->refs);
	mutex_init(&accel->lock);
	INIT_LIST_HEAD(&accel->buffers);
	pci_set_drvdata(pdev, accel);

	err = accel_start(pdev, accel);
	if (err)
		kref_put(&accel->refs, accel_free);
	return err;
}

static void accel_revoke_all(struct accel *accel)
{
	struct accel_buffer *buffer;

	mutex_lock(&accel->lock);
	list_for_each_entry(buffer, &accel->buffers, link)
		accel_change_locked(buffer, accel_revoke);
	accel->bytes = NULL;
	mutex_unlock(&accel->lock);
}

static void accel_remove(struct pci_dev *pdev)
{
	struct accel *accel = pci_get_drvdata(pdev);

	misc_deregister(&accel->misc);
	accel_revoke_all(accel);
	kref_put(&accel->refs, accel_free);
}

/* No MODULE_DEVICE_TABLE: ivshmem has other uses, so the module must not autoload. */
static const struct pci_device_id accel_ids[] = {
	{ PCI_DEVICE(PCI_VENDOR_ID_REDHAT_QUMRANET, ACCEL_PCI_DEVICE) },
	{}
};

static struct pci_driver accel_driver = {
	.name = KBUILD_MODNAME,
	.id_table = accel_ids,
	.probe = accel_probe,
	.remove = accel_remove,
};
module_pci_driver(accel_driver);

MODULE_DESCRIPTION("An accelerator's memory as dma-bufs, for testing peer-to-peer RDMA");
MODULE_INFO(import_ns, "DMA_BUF");
MODULE_LICENSE("Dual BSD/GPL");
