// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The command queue. Commands are quick, so they are polled for, one at a time. */
#include <linux/iopoll.h>

#include "trace.h"
#include "weft.h"

#define WEFT_CMDQ_SIZE		(sizeof(struct weft_cmd) << WEFT_CMDQ_LOG_DEPTH)
#define WEFT_CMD_NOTICE_US	20
#define WEFT_CMD_POLL_US	20
#define WEFT_CMD_TIMEOUT_US	(10 * USEC_PER_SEC)

static void weft_reset(struct weft_dev *dev)
{
	writel(WEFT_CONTROL_RESET, dev->regs + WEFT_REG_CONTROL);
	/* The reset is complete once this read returns. */
	readl(dev->regs + WEFT_REG_STATUS);
}

static void weft_stop_locked(struct weft_dev *dev)
{
	weft_reset(dev);
	pci_clear_master(dev->pdev);
	WRITE_ONCE(dev->cmdq.dead, true);
}

/* Resets the device. Afterwards it does no DMA, and every command fails. */
void weft_stop_device(struct weft_dev *dev)
{
	guard(mutex)(&dev->cmdq.lock);
	weft_stop_locked(dev);
}

/* A removed PCI function reads as all ones, which also counts as fatal. */
static bool weft_is_fatal(struct weft_dev *dev)
{
	return readl(dev->regs + WEFT_REG_STATUS) != WEFT_STATUS_ENABLED;
}

void weft_stop_if_fatal(struct weft_dev *dev)
{
	guard(mutex)(&dev->cmdq.lock);
	if (!dev->cmdq.dead && weft_is_fatal(dev)) {
		dev_err(&dev->pdev->dev, "a fatal error; stopping the device\n");
		weft_stop_locked(dev);
	}
}

int weft_cmdq_init(struct weft_dev *dev)
{
	struct weft_dma_page *page = &dev->cmdq.page;

	page->cpu = dma_alloc_coherent(&dev->pdev->dev, WEFT_CMDQ_SIZE, &page->dma, GFP_KERNEL);
	if (!page->cpu)
		return -ENOMEM;
	mutex_init(&dev->cmdq.lock);

	weft_reset(dev);
	pci_set_master(dev->pdev);
	writel(lower_32_bits(page->dma), dev->regs + WEFT_REG_CMDQ_ADDR_LO);
	writel(upper_32_bits(page->dma), dev->regs + WEFT_REG_CMDQ_ADDR_HI);
	writel(WEFT_CONTROL_ENABLE, dev->regs + WEFT_REG_CONTROL);
	if (weft_is_fatal(dev)) {
		weft_cmdq_cleanup(dev);
		return dev_err_probe(&dev->pdev->dev, -EIO, "the device does not start\n");
	}
	return 0;
}

void weft_cmdq_cleanup(struct weft_dev *dev)
{
	weft_stop_device(dev);
	mutex_destroy(&dev->cmdq.lock);
	dma_free_coherent(&dev->pdev->dev, WEFT_CMDQ_SIZE, dev->cmdq.page.cpu, dev->cmdq.page.dma);
}

static int weft_cmd_errno(u8 status)
{
	switch (status) {
	case WEFT_CMD_OK:
		return 0;
	case WEFT_CMD_BAD_OPCODE:
		return -EOPNOTSUPP;
	case WEFT_CMD_IN_USE:
		return -EBUSY;
	case WEFT_CMD_NO_RESOURCES:
		return -ENOMEM;
	default:
		return -EINVAL;
	}
}

/* Spins for up to 20 us: an awake device often answers faster than a doorbell write. */
static bool weft_cmd_is_noticed(struct weft_dev *dev, const struct weft_cmd *cmd)
{
	u8 status;

	return readb(&dev->doorbells->awake) &&
	       !read_poll_timeout_atomic(READ_ONCE, status, status != WEFT_CMD_PENDING, 1,
					 WEFT_CMD_NOTICE_US, false, cmd->status);
}

static bool weft_cmd_is_over(struct weft_dev *dev, const struct weft_cmd *cmd)
{
	return READ_ONCE(cmd->status) != WEFT_CMD_PENDING || weft_is_fatal(dev);
}

/**
 * weft_cmd() - execute a command
 * @dev: the device
 * @opcode: the command
 * @object: the number of the object or port that the command acts on
 * @body: the command's parameters; overwritten with its results
 * @size: the size of @body in bytes
 *
 * Return: 0, -EIO if the device has been stopped, or why the device refused.
 */
int weft_cmd(struct weft_dev *dev, enum weft_cmd_opcode opcode, u32 object, void *body,
	     size_t size)
{
	struct weft_cmdq *cmdq = &dev->cmdq;
	struct weft_cmd *cmd;
	bool over;
	u8 status;

	guard(mutex)(&cmdq->lock);
	if (cmdq->dead)
		return -EIO;

	cmd = cmdq->page.cpu + cmdq->produced * sizeof(*cmd) % WEFT_CMDQ_SIZE;
	cmd->opcode = opcode;
	cmd->status = WEFT_CMD_PENDING;
	cmd->object = cpu_to_le32(object);
	memcpy_and_pad(cmd->body, sizeof(cmd->body), body, size, 0);
	dma_wmb();
	WRITE_ONCE(cmd->phase, weft_phase(cmdq->produced++, WEFT_CMDQ_LOG_DEPTH));
	if (!weft_cmd_is_noticed(dev, cmd))
		writel(1, dev->regs + WEFT_REG_CMDQ_DOORBELL);

	read_poll_timeout(weft_cmd_is_over, over, over, WEFT_CMD_POLL_US, WEFT_CMD_TIMEOUT_US,
			  false, dev, cmd);
	status = READ_ONCE(cmd->status);
	trace_weft_cmd(dev, opcode, object, status);
	if (status == WEFT_CMD_PENDING) {
		dev_err(&dev->pdev->dev, "no answer to command %#x; stopping the device\n", opcode);
		weft_stop_locked(dev);
		weft_check_health_soon(dev);
		return -EIO;
	}
	dma_rmb();

	if (status == WEFT_CMD_OK)
		memcpy(body, cmd->body, size);
	else
		dev_dbg(&dev->pdev->dev, "command %#x on %#x: status %u\n", opcode, object, status);
	return weft_cmd_errno(status);
}

/* Succeeds on a stopped device too, since the reset has destroyed all its objects. */
int weft_cmd_destroy(struct weft_dev *dev, enum weft_cmd_opcode opcode, u32 object)
{
	int err = weft_cmd(dev, opcode, object, NULL, 0);

	return err == -EIO ? 0 : err;
}
