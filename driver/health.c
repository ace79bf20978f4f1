// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Recovery from a fatal error. A reset destroys every object, so the RDMA device
 * is unregistered, which has its clients let go of theirs, and made anew.
 */
#include "weft.h"

/* A function that has been pulled out cannot interrupt to say so. */
#define WEFT_HEALTH_PERIOD	(2 * HZ)

static void weft_restart(struct weft_function *function)
{
	struct pci_dev *pdev = function->pdev;
	struct weft_dev *dev;

	if (!pci_device_is_present(pdev))
		return;

	dev = weft_dev_add(pdev);
	if (IS_ERR(dev)) {
		dev_err_ratelimited(&pdev->dev, "cannot restart the device: %pe\n", dev);
		return;
	}
	function->dev = dev;
	dev_info(&pdev->dev, "the device has been restarted\n");
}

static void weft_health_work(struct work_struct *work)
{
	struct weft_function *function = container_of(work, struct weft_function, health_work.work);
	struct weft_dev *dev = function->dev;

	if (dev) {
		weft_stop_if_fatal(dev);
		if (weft_is_dead(dev)) {
			weft_dev_remove(dev);
			function->dev = NULL;
		}
	}
	if (!function->dev)
		weft_restart(function);

	queue_delayed_work(system_long_wq, &function->health_work, WEFT_HEALTH_PERIOD);
}

/* Has the device looked at now. It may be called from an interrupt. */
void weft_check_health(struct weft_dev *dev)
{
	struct weft_function *function = pci_get_drvdata(dev->pdev);

	mod_delayed_work(system_long_wq, &function->health_work, 0);
}

void weft_health_init(struct weft_function *function)
{
	INIT_DELAYED_WORK(&function->health_work, weft_health_work);
	disable_delayed_work(&function->health_work);
}

void weft_health_start(struct weft_function *function)
{
	enable_delayed_work(&function->health_work);
	weft_check_health(function->dev);
}

void weft_health_stop(struct weft_function *function)
{
	disable_delayed_work_sync(&function->health_work);
}
