// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Bringing a function up as an RDMA device, and taking it down again. */
#include "weft.h"

static int weft_query_limits(struct weft_dev *dev)
{
	struct weft_device_info *info = &dev->info;
	int err;

	/* This is the first command, and so the device's first DMA. */
	err = weft_cmd(dev, WEFT_CMD_QUERY_DEVICE, 0, info, sizeof(*info));
	if (err)
		return dev_err_probe(&dev->pdev->dev, err,
				     "the device cannot read commands; is the VM's memory shared with it?\n");

	if (info->ports > WEFT_MAX_PORTS)
		return dev_err_probe(&dev->pdev->dev, -ENODEV, "too many ports\n");

	ida_init(&dev->contexts);
	ida_init(&dev->domains);
	ida_init(&dev->counter_sets);
	weft_objects_init(&dev->keys, 1, le32_to_cpu(info->max_keys));
	weft_objects_init(&dev->cqs, 0, le32_to_cpu(info->max_cqs));
	weft_objects_init(&dev->srqs, 0, le32_to_cpu(info->max_srqs));
	weft_objects_init(&dev->qps, WEFT_FIRST_QPN, le32_to_cpu(info->max_qps));
	return 0;
}

static struct weft_dev *weft_dev_alloc(struct weft_function *function)
{
	struct weft_dev *dev = ib_alloc_device(weft_dev, ibdev);

	if (!dev)
		return NULL;

	dev->function = function;
	dev->pdev = function->pdev;
	dev->regs = function->regs;
	/* WEFT_KERNEL_CONTEXT owns the first page of each of these BARs. */
	dev->doorbells = function->doorbells;
	dev->wake = function->wake;
	INIT_DELAYED_WORK(&dev->health_work, weft_health_work);
	INIT_WORK(&dev->flush_work, weft_flush_work);

	dev->fault_wq = alloc_workqueue("weft_faults", WQ_UNBOUND, 0);
	if (!dev->fault_wq) {
		ib_dealloc_device(&dev->ibdev);
		return NULL;
	}
	return dev;
}

static void weft_dev_free(struct weft_dev *dev)
{
	destroy_workqueue(dev->fault_wq);
	ib_dealloc_device(&dev->ibdev);
}

/* Call it when no interrupt can come any more. */
static void weft_dev_stop(struct weft_dev *dev)
{
	weft_stop_device(dev);
	cancel_delayed_work_sync(&dev->health_work);
	cancel_work_sync(&dev->flush_work);
	weft_memory_cleanup(dev);
	weft_cmdq_cleanup(dev);
}

/* The core takes a name as a format. An earlier device's name is the user's text. */
static int weft_register_named(struct weft_dev *dev, const char *earlier)
{
	char format[2 * IB_DEVICE_NAME_MAX], *end = format;

	if (!*earlier)
		return weft_register_device(dev, "weft%d");

	do {
		if (*earlier == '%')
			*end++ = '%';
		*end++ = *earlier;
	} while (*earlier++);
	return weft_register_device(dev, format);
}

/* Resets the device, and brings it up as a new RDMA device. */
struct weft_dev *weft_dev_add(struct weft_function *function)
{
	struct weft_dev *dev = weft_dev_alloc(function);
	int err;

	if (!dev)
		return ERR_PTR(-ENOMEM);

	err = weft_cmdq_init(dev);
	if (err)
		goto err_free;
	weft_check_health_soon(dev);

	err = weft_query_limits(dev) ?: weft_memory_init(dev) ?:
	      weft_cmd(dev, WEFT_CMD_CREATE_CONTEXT, WEFT_KERNEL_CONTEXT, NULL, 0) ?:
	      weft_create_null_key(dev) ?: weft_eqs_init(dev);
	if (err)
		goto err_stop;

	err = weft_register_named(dev, function->name);
	if (err == -ENFILE)	/* another device has taken the name */
		function->name[0] = 0;
	if (err)
		goto err_eqs;

	/* Start the ports last, so that the RDMA core sees every port event. */
	err = weft_start_ports(dev) ?: weft_ethernet_add(dev);
	if (err)
		goto err_unregister;
	return dev;

err_unregister:
	ib_unregister_device(&dev->ibdev);
	weft_ethernet_remove(dev);
err_eqs:
	weft_eqs_cleanup(dev);
err_stop:
	weft_dev_stop(dev);
err_free:
	weft_dev_free(dev);
	return ERR_PTR(err);
}

void weft_dev_remove(struct weft_dev *dev)
{
	/* Find a failure now, or clients wait for the next poll to have their requests flushed. */
	weft_check_health(dev);
	ib_unregister_device(&dev->ibdev);
	strscpy(dev->function->name, dev_name(&dev->ibdev.dev), IB_DEVICE_NAME_MAX);
	/* The clients have needed the links until now, to disconnect. */
	weft_ethernet_remove(dev);
	weft_eqs_cleanup(dev);
	weft_dev_stop(dev);
	weft_dev_free(dev);
}
