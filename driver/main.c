// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The PCI driver: probe and remove, power management, resets and errors.
 *
 * A reset or a loss of power destroys every object in the device. So each of
 * them unregisters the RDMA device, which makes its clients free theirs, and
 * registers a new one afterwards. The PCI device's lock serialises all this.
 */
#include <linux/bitfield.h>
#include <linux/module.h>

#include "weft.h"

static void weft_unload(struct weft_function *function)
{
	if (function->dev)
		weft_dev_remove(function->dev);
	function->dev = NULL;
}

static int weft_load(struct weft_function *function)
{
	struct weft_dev *dev;

	/* Such a VF stays bound, or the PCI core would not recover the card from an error. */
	if (readl(function->regs + WEFT_REG_STATUS) == WEFT_STATUS_LENT)
		return 0;

	dev = weft_dev_add(function);
	if (IS_ERR(dev))
		return PTR_ERR(dev);
	function->dev = dev;
	return 0;
}

/* After a reset. If the device does not start, recovery resets it again. */
static void weft_reload(struct weft_function *function)
{
	struct pci_dev *pdev = function->pdev;
	int err;

	if (function->dev || function->paused)
		return;

	/* For the next error, which leaves no chance to save it. */
	pci_save_state(pdev);
	err = weft_load(function);
	if (err) {
		dev_err_ratelimited(&pdev->dev, "cannot restart the device: %pe\n", ERR_PTR(err));
		queue_delayed_work(system_long_wq, &function->recovery, WEFT_HEALTH_PERIOD);
	} else if (function->dev) {
		dev_info(&pdev->dev, "the device has been restarted\n");
	}
}

static void weft_pause(struct weft_function *function)
{
	function->paused = true;
	weft_unload(function);
}

static void weft_continue(struct weft_function *function)
{
	function->paused = false;
	weft_reload(function);
}

static bool weft_needs_reset(const struct weft_function *function)
{
	return !function->paused && (!function->dev || weft_is_dead(function->dev));
}

/* It only tries the lock, since weft_remove() holds that while it cancels this work. */
static void weft_recover(struct work_struct *work)
{
	struct weft_function *function = container_of(work, struct weft_function, recovery.work);
	struct pci_dev *pdev = function->pdev;

	if (!pci_dev_trylock(pdev)) {
		queue_delayed_work(system_long_wq, &function->recovery, HZ / 10);
		return;
	}
	if (weft_needs_reset(function)) {
		weft_unload(function);
		if (pci_device_is_present(pdev))
			pci_reset_function_locked(pdev);
	}
	if (weft_needs_reset(function))
		queue_delayed_work(system_long_wq, &function->recovery, WEFT_HEALTH_PERIOD);
	pci_dev_unlock(pdev);
}

static int weft_map_bars(struct weft_function *function)
{
	struct pci_dev *pdev = function->pdev;

	function->regs = pcim_iomap_region(pdev, WEFT_BAR_REGISTERS, KBUILD_MODNAME);
	if (IS_ERR(function->regs))
		return PTR_ERR(function->regs);

	function->doorbells = pcim_iomap_region(pdev, WEFT_BAR_DOORBELLS, KBUILD_MODNAME);
	if (IS_ERR(function->doorbells))
		return PTR_ERR(function->doorbells);

	function->wake = pcim_iomap_region(pdev, WEFT_BAR_WAKE, KBUILD_MODNAME);
	return PTR_ERR_OR_ZERO(function->wake);
}

static int weft_pci_init(struct weft_function *function)
{
	struct pci_dev *pdev = function->pdev;
	u32 version;
	int err;

	if (pdev->is_virtfn)
		weft_place_vf_bars(pdev);
	err = pcim_enable_device(pdev) ?: weft_map_bars(function);
	if (err)
		return err;

	version = readl(function->regs + WEFT_REG_VERSION);
	if (FIELD_GET(WEFT_VERSION_MAJOR_MASK, version) != WEFT_VERSION_MAJOR ||
	    FIELD_GET(WEFT_VERSION_MINOR_MASK, version) < WEFT_VERSION_MINOR)
		return dev_err_probe(&pdev->dev, -ENODEV, "its version is %#x, not %u.%u\n",
				     version, WEFT_VERSION_MAJOR, WEFT_VERSION_MINOR);

	dma_set_mask(&pdev->dev, DMA_BIT_MASK(64));
	/* A page table's address must fit in one store; see weft_write_entry(). */
	dma_set_coherent_mask(&pdev->dev, DMA_BIT_MASK(BITS_PER_LONG));
	dma_set_max_seg_size(&pdev->dev, UINT_MAX);
	pci_save_state(pdev);
	return 0;
}

static int weft_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct weft_function *function;
	int err;

	function = devm_kzalloc(&pdev->dev, sizeof(*function), GFP_KERNEL);
	if (!function)
		return -ENOMEM;
	function->pdev = pdev;
	INIT_DELAYED_WORK(&function->recovery, weft_recover);
	pci_set_drvdata(pdev, function);

	err = weft_pci_init(function) ?: weft_load(function);
	if (err)
		cancel_delayed_work_sync(&function->recovery);
	return err;
}

static void weft_remove(struct pci_dev *pdev)
{
	struct weft_function *function = pci_get_drvdata(pdev);

	pci_disable_sriov(pdev);
	weft_unload(function);
	cancel_delayed_work_sync(&function->recovery);
}

static void weft_shutdown(struct pci_dev *pdev)
{
	struct weft_function *function = pci_get_drvdata(pdev);

	function->paused = true;
	if (function->dev)
		weft_stop_device(function->dev);
}

static int weft_suspend(struct device *device)
{
	weft_pause(dev_get_drvdata(device));
	return 0;
}

static int weft_resume(struct device *device)
{
	weft_continue(dev_get_drvdata(device));
	return 0;
}

static DEFINE_SIMPLE_DEV_PM_OPS(weft_pm_ops, weft_suspend, weft_resume);

/* Even a non-fatal error may have lost a write, so every one of them takes a reset. */
static pci_ers_result_t weft_error_detected(struct pci_dev *pdev, pci_channel_state_t state)
{
	struct weft_function *function = pci_get_drvdata(pdev);

	if (function->dev)
		weft_stop_device(function->dev);
	weft_pause(function);
	return state == pci_channel_io_perm_failure ? PCI_ERS_RESULT_DISCONNECT :
						      PCI_ERS_RESULT_NEED_RESET;
}

static pci_ers_result_t weft_slot_reset(struct pci_dev *pdev)
{
	pci_restore_state(pdev);
	return PCI_ERS_RESULT_RECOVERED;
}

static void weft_error_resume(struct pci_dev *pdev)
{
	weft_continue(pci_get_drvdata(pdev));
}

static void weft_reset_prepare(struct pci_dev *pdev)
{
	weft_unload(pci_get_drvdata(pdev));
}

static void weft_reset_done(struct pci_dev *pdev)
{
	weft_reload(pci_get_drvdata(pdev));
}

static const struct pci_error_handlers weft_error_handlers = {
	.error_detected = weft_error_detected,
	.slot_reset = weft_slot_reset,
	.resume = weft_error_resume,
	.reset_prepare = weft_reset_prepare,
	.reset_done = weft_reset_done,
};

static const struct pci_device_id weft_pci_ids[] = {
	{ PCI_DEVICE(WEFT_PCI_VENDOR, WEFT_PCI_DEVICE) },
	{ PCI_DEVICE(WEFT_PCI_VENDOR, WEFT_PCI_DEVICE_VF) },
	{}
};
MODULE_DEVICE_TABLE(pci, weft_pci_ids);

static struct pci_driver weft_driver = {
	.name = KBUILD_MODNAME,
	.id_table = weft_pci_ids,
	.probe = weft_probe,
	.remove = weft_remove,
	.shutdown = weft_shutdown,
	.sriov_configure = pci_sriov_configure_simple,
	.err_handler = &weft_error_handlers,
	.driver.pm = pm_sleep_ptr(&weft_pm_ops),
};
module_pci_driver(weft_driver);

MODULE_DESCRIPTION("weft InfiniBand HCA driver");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_SOFTDEP("post: weft_en");
