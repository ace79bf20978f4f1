// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* PCI probe, remove and shutdown. */
#include <linux/bitfield.h>
#include <linux/module.h>

#include "weft.h"

static int weft_pci_init(struct pci_dev *pdev)
{
	u32 version;
	int err;

	err = pcim_enable_device(pdev);
	if (err)
		return err;

	err = pcim_iomap_regions(pdev, BIT(WEFT_BAR_REGISTERS) | BIT(WEFT_BAR_DOORBELLS) |
				 BIT(WEFT_BAR_WAKE), KBUILD_MODNAME);
	if (err)
		return err;

	version = readl(pcim_iomap_table(pdev)[WEFT_BAR_REGISTERS] + WEFT_REG_VERSION);
	if (FIELD_GET(WEFT_VERSION_MAJOR_MASK, version) != WEFT_VERSION_MAJOR)
		return dev_err_probe(&pdev->dev, -ENODEV, "unknown device version %#x\n", version);

	dma_set_mask_and_coherent(&pdev->dev, DMA_BIT_MASK(64));
	dma_set_max_seg_size(&pdev->dev, UINT_MAX);
	return 0;
}

static int weft_query_limits(struct weft_dev *dev)
{
	struct weft_device_info *info = &dev->info;
	int err;

	/* This is the first command, and so the device's first DMA. */
	err = weft_cmd(dev, WEFT_CMD_QUERY_DEVICE, 0, info, sizeof(*info));
	if (err)
		return dev_err_probe(&dev->pdev->dev, err,
				     "the device cannot read commands; is the VM's memory shared with it?\n");

	/* Otherwise a process's doorbell page would include another process's doorbells. */
	if (!PAGE_ALIGNED(le32_to_cpu(info->doorbell_stride)))
		return dev_err_probe(&dev->pdev->dev, -ENODEV, "doorbells share a page\n");

	if (info->ports > WEFT_MAX_PORTS)
		return dev_err_probe(&dev->pdev->dev, -ENODEV, "too many ports\n");

	ida_init(&dev->contexts);
	ida_init(&dev->domains);
	weft_objects_init(&dev->keys, 1, le32_to_cpu(info->max_keys));
	weft_objects_init(&dev->cqs, 0, le32_to_cpu(info->max_cqs));
	weft_objects_init(&dev->srqs, 0, le32_to_cpu(info->max_srqs));
	weft_objects_init(&dev->qps, WEFT_FIRST_QPN, le32_to_cpu(info->max_qps));
	return 0;
}

/* Resets the device, and brings it up as a new RDMA device. */
struct weft_dev *weft_dev_add(struct pci_dev *pdev, const char *name)
{
	void __iomem * const *bars = pcim_iomap_table(pdev);
	struct weft_dev *dev;
	int err;

	dev = ib_alloc_device(weft_dev, ibdev);
	if (!dev)
		return ERR_PTR(-ENOMEM);
	dev->pdev = pdev;
	dev->regs = bars[WEFT_BAR_REGISTERS];
	/* WEFT_KERNEL_CONTEXT owns the first page of each of these BARs. */
	dev->doorbells = bars[WEFT_BAR_DOORBELLS];
	dev->wake = bars[WEFT_BAR_WAKE];

	dev->fault_wq = alloc_workqueue("weft_faults", WQ_UNBOUND, 0);
	if (!dev->fault_wq) {
		err = -ENOMEM;
		goto err_dealloc;
	}

	err = weft_cmdq_init(dev);
	if (err)
		goto err_workqueue;
	weft_watch_start(dev);

	err = weft_query_limits(dev) ?: weft_memory_init(dev) ?:
	      weft_cmd(dev, WEFT_CMD_CREATE_CONTEXT, WEFT_KERNEL_CONTEXT, NULL, 0) ?:
	      weft_netdevs_alloc(dev) ?: weft_eqs_init(dev);
	if (err)
		goto err_cmdq;

	err = weft_register_device(dev, name);
	if (err)
		goto err_eqs;

	/* Start the ports last, so that the RDMA core sees every port event. */
	err = weft_start_ports(dev) ?: weft_netdevs_register(dev);
	if (err)
		goto err_unregister;
	return dev;

err_unregister:
	ib_unregister_device(&dev->ibdev);
	weft_netdevs_unregister(dev);
err_eqs:
	weft_eqs_cleanup(dev);
err_cmdq:
	weft_netdevs_free(dev);
	weft_memory_cleanup(dev);
	weft_watch_stop(dev);
	weft_cmdq_cleanup(dev);
err_workqueue:
	destroy_workqueue(dev->fault_wq);
err_dealloc:
	ib_dealloc_device(&dev->ibdev);
	return ERR_PTR(err);
}

void weft_dev_remove(struct weft_dev *dev)
{
	ib_unregister_device(&dev->ibdev);
	weft_netdevs_unregister(dev);
	weft_eqs_cleanup(dev);
	weft_netdevs_free(dev);
	weft_memory_cleanup(dev);
	weft_watch_stop(dev);
	weft_cmdq_cleanup(dev);
	destroy_workqueue(dev->fault_wq);
	ib_dealloc_device(&dev->ibdev);
}

static int weft_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct weft_function *function;
	int err;

	function = devm_kzalloc(&pdev->dev, sizeof(*function), GFP_KERNEL);
	if (!function)
		return -ENOMEM;
	function->pdev = pdev;
	pci_set_drvdata(pdev, function);
	weft_recovery_init(function);

	err = weft_pci_init(pdev);
	if (err)
		return err;

	function->dev = weft_dev_add(pdev, WEFT_ANY_NAME);
	if (IS_ERR(function->dev))
		return PTR_ERR(function->dev);

	weft_recovery_start(function);
	return 0;
}

static void weft_remove(struct pci_dev *pdev)
{
	struct weft_function *function = pci_get_drvdata(pdev);

	weft_recovery_stop(function);
	if (function->dev) {
		/* Detect surprise removal now, or clients wait for the next health poll. */
		weft_stop_if_fatal(function->dev);
		weft_dev_remove(function->dev);
	}
}

static void weft_shutdown(struct pci_dev *pdev)
{
	struct weft_function *function = pci_get_drvdata(pdev);

	weft_recovery_stop(function);
	if (function->dev)
		weft_stop_device(function->dev);
}

static const struct pci_device_id weft_pci_ids[] = {
	{ PCI_DEVICE(WEFT_PCI_VENDOR, WEFT_PCI_DEVICE) },
	{}
};
MODULE_DEVICE_TABLE(pci, weft_pci_ids);

static struct pci_driver weft_driver = {
	.name = KBUILD_MODNAME,
	.id_table = weft_pci_ids,
	.probe = weft_probe,
	.remove = weft_remove,
	.shutdown = weft_shutdown,
};
module_pci_driver(weft_driver);

MODULE_DESCRIPTION("weft InfiniBand HCA driver");
MODULE_LICENSE("Dual BSD/GPL");
