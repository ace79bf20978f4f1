// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Offers each Ethernet port to the net driver, weft_en, as an auxiliary device. */
#include <weft/ethernet.h>

#include "weft.h"

static DEFINE_IDA(weft_ethernet_ids);

static int weft_ethernet_modify(struct weft_ethernet *ethernet, struct weft_modify_port *change)
{
	return weft_cmd(to_weft_dev(ethernet->ibdev), WEFT_CMD_MODIFY_PORT, ethernet->port, change,
			sizeof(*change));
}

static int weft_ethernet_query(struct weft_ethernet *ethernet, struct weft_ethernet_info *info)
{
	*info = (struct weft_ethernet_info){};
	return weft_cmd(to_weft_dev(ethernet->ibdev), WEFT_CMD_QUERY_ETHERNET, ethernet->port, info,
			sizeof(*info));
}

static void weft_ethernet_release(struct device *device)
{
	struct weft_ethernet *ethernet = container_of(device, struct weft_ethernet, adev.dev);

	ida_free(&weft_ethernet_ids, ethernet->adev.id);
	kfree(ethernet);
}

static struct weft_ethernet *weft_ethernet_alloc(struct weft_dev *dev, u32 port, const u8 *mac)
{
	struct weft_ethernet *ethernet = kzalloc_obj(*ethernet);
	int id;

	if (!ethernet)
		return NULL;

	id = ida_alloc(&weft_ethernet_ids, GFP_KERNEL);
	if (id < 0) {
		kfree(ethernet);
		return NULL;
	}
	ethernet->adev.name = WEFT_ETHERNET_NAME;
	ethernet->adev.id = id;
	ethernet->adev.dev.parent = &dev->pdev->dev;
	ethernet->adev.dev.release = weft_ethernet_release;
	ethernet->ibdev = &dev->ibdev;
	ethernet->port = port;
	ethernet->max_frame = le16_to_cpu(dev->info.max_frame);
	memcpy(ethernet->mac, mac, ETH_ALEN);
	ethernet->modify = weft_ethernet_modify;
	ethernet->query = weft_ethernet_query;
	return ethernet;
}

static int weft_ethernet_add_port(struct weft_dev *dev, u32 port)
{
	struct weft_port_info info = {};
	struct weft_ethernet *ethernet;
	int err;

	err = weft_cmd(dev, WEFT_CMD_QUERY_PORT, port, &info, sizeof(info));
	if (err)
		return err;

	ethernet = weft_ethernet_alloc(dev, port, info.mac);
	if (!ethernet)
		return -ENOMEM;

	err = auxiliary_device_init(&ethernet->adev);
	if (err) {
		weft_ethernet_release(&ethernet->adev.dev);
		return err;
	}
	err = auxiliary_device_add(&ethernet->adev);
	if (err) {
		auxiliary_device_uninit(&ethernet->adev);
		return err;
	}
	dev->ethernet[port - 1] = ethernet;
	return 0;
}

/* Call weft_ethernet_remove() even if this fails. */
int weft_ethernet_add(struct weft_dev *dev)
{
	u32 port;
	int err;

	rdma_for_each_port(&dev->ibdev, port) {
		err = weft_is_ethernet(dev, port) ? weft_ethernet_add_port(dev, port) : 0;
		if (err)
			return err;
	}
	return 0;
}

void weft_ethernet_remove(struct weft_dev *dev)
{
	int i;

	for (i = 0; i < WEFT_MAX_PORTS; i++) {
		if (dev->ethernet[i]) {
			auxiliary_device_delete(&dev->ethernet[i]->adev);
			auxiliary_device_uninit(&dev->ethernet[i]->adev);
		}
	}
}
