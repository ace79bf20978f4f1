// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Recovery from a fatal error. A reset destroys every object, so the driver unregisters
 * the RDMA device, which makes its clients free theirs, and registers a new one.
 *
 * Health is polled for the device's whole life, since clients also wait for completions
 * during unregistration. Restarts happen only while the PCI function is bound.
 */
#include "weft.h"

/* Polling is needed because a surprise-removed PCI function raises no interrupt. */
#define WEFT_HEALTH_PERIOD	(2 * HZ)

static void weft_watch_work(struct work_struct *work)
{
	struct weft_dev *dev = container_of(work, struct weft_dev, watch_work.work);

	weft_stop_if_fatal(dev);
	if (!weft_is_dead(dev))
		queue_delayed_work(system_long_wq, &dev->watch_work, WEFT_HEALTH_PERIOD);
}

/* Schedules an immediate health check. Safe to call from an interrupt handler. */
void weft_check_health(struct weft_dev *dev)
{
	mod_delayed_work(system_long_wq, &dev->watch_work, 0);
}

void weft_watch_start(struct weft_dev *dev)
{
	INIT_DELAYED_WORK(&dev->watch_work, weft_watch_work);
	weft_check_health(dev);
}

void weft_watch_stop(struct weft_dev *dev)
{
	disable_delayed_work_sync(&dev->watch_work);
}

static void weft_restart(struct weft_function *function)
{
	struct pci_dev *pdev = function->pdev;
	struct weft_dev *dev;

	if (!pci_device_is_present(pdev))
		return;

	dev = weft_dev_add(pdev, function->name);
	if (IS_ERR(dev)) {
		dev_err_ratelimited(&pdev->dev, "cannot restart the device: %pe\n", dev);
		if (PTR_ERR(dev) == -ENFILE)	/* another device has taken the name */
			strscpy(function->name, WEFT_ANY_NAME);
		return;
	}
	function->dev = dev;
	dev_info(&pdev->dev, "the device has been restarted\n");
}

static void weft_restart_work(struct work_struct *work)
{
	struct weft_function *function = container_of(work, struct weft_function,
						      restart_work.work);
	struct weft_dev *dev = function->dev;

	if (dev) {
		if (!weft_is_dead(dev))
			return;
		strscpy(function->name, dev_name(&dev->ibdev.dev));
		weft_dev_remove(dev);
		function->dev = NULL;
	}
	weft_restart(function);
	if (!function->dev)
		queue_delayed_work(system_long_wq, &function->restart_work, WEFT_HEALTH_PERIOD);
}

void weft_restart_if_dead(struct pci_dev *pdev)
{
	struct weft_function *function = pci_get_drvdata(pdev);

	mod_delayed_work(system_long_wq, &function->restart_work, 0);
}

void weft_recovery_init(struct weft_function *function)
{
	INIT_DELAYED_WORK(&function->restart_work, weft_restart_work);
	disable_delayed_work(&function->restart_work);
}

void weft_recovery_start(struct weft_function *function)
{
	enable_delayed_work(&function->restart_work);
	weft_restart_if_dead(function->pdev);
}

void weft_recovery_stop(struct weft_function *function)
{
	disable_delayed_work_sync(&function->restart_work);
}
