// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Finds out that the device has failed, and tells everyone once.
 *
 * Health is polled, since a PCI function that is pulled out raises no interrupt.
 * That goes on during unregistration, when clients wait for completions too.
 */
#include "weft.h"

void weft_check_health(struct weft_dev *dev)
{
	struct ib_event event = { .device = &dev->ibdev, .event = IB_EVENT_DEVICE_FATAL };

	weft_stop_if_fatal(dev);
	if (!weft_is_dead(dev) || atomic_xchg(&dev->failure_reported, 1))
		return;

	weft_dispatch_event(dev, &event);
	schedule_work(&dev->flush_work);
	queue_delayed_work(system_long_wq, &dev->function->recovery, 0);
}

void weft_health_work(struct work_struct *work)
{
	struct weft_dev *dev = container_of(work, struct weft_dev, health_work.work);

	weft_check_health(dev);
	if (!atomic_read(&dev->failure_reported))
		queue_delayed_work(system_long_wq, &dev->health_work, WEFT_HEALTH_PERIOD);
}
