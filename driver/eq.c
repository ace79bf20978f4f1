// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Event queues: the first for asynchronous events, the others for completions. */
#include <linux/interrupt.h>

#include "trace.h"
#include "weft.h"

/* The device holds events back while an EQ is full, so this depth cannot lose any. */
#define WEFT_EQ_DEPTH	4096

static enum ib_event_type weft_event_to_ib(u8 type)
{
	static const u8 events[] = {
		[WEFT_EVENT_CQ_ERROR] = IB_EVENT_CQ_ERR,
		[WEFT_EVENT_QP_FATAL] = IB_EVENT_QP_FATAL,
		[WEFT_EVENT_QP_REQUEST_ERROR] = IB_EVENT_QP_REQ_ERR,
		[WEFT_EVENT_QP_ACCESS_ERROR] = IB_EVENT_QP_ACCESS_ERR,
		[WEFT_EVENT_QP_ESTABLISHED] = IB_EVENT_COMM_EST,
		[WEFT_EVENT_QP_DRAINED] = IB_EVENT_SQ_DRAINED,
		[WEFT_EVENT_QP_MIGRATED] = IB_EVENT_PATH_MIG,
		[WEFT_EVENT_QP_MIGRATION_ERROR] = IB_EVENT_PATH_MIG_ERR,
		[WEFT_EVENT_QP_LAST_WQE] = IB_EVENT_QP_LAST_WQE_REACHED,
		[WEFT_EVENT_SRQ_ERROR] = IB_EVENT_SRQ_ERR,
		[WEFT_EVENT_SRQ_LIMIT] = IB_EVENT_SRQ_LIMIT_REACHED,
		[WEFT_EVENT_PORT_ACTIVE] = IB_EVENT_PORT_ACTIVE,
		[WEFT_EVENT_PORT_ERROR] = IB_EVENT_PORT_ERR,
		[WEFT_EVENT_PORT_LID] = IB_EVENT_LID_CHANGE,
		[WEFT_EVENT_PORT_PKEY] = IB_EVENT_PKEY_CHANGE,
		[WEFT_EVENT_PORT_GID] = IB_EVENT_GID_CHANGE,
		[WEFT_EVENT_PORT_SM] = IB_EVENT_SM_CHANGE,
		[WEFT_EVENT_PORT_REREGISTER] = IB_EVENT_CLIENT_REREGISTER,
	};

	return events[type];
}

static void weft_cq_event(struct weft_object *object, u8 type, struct ib_event *event)
{
	struct weft_cq *cq = container_of(object, struct weft_cq, object);
	struct ib_cq *ibcq = &cq->ibcq;

	event->element.cq = ibcq;
	if (type == WEFT_EVENT_CQ_COMPLETION && ibcq->comp_handler) {
		spin_lock(&cq->handler_lock);
		ibcq->comp_handler(ibcq, ibcq->cq_context);
		spin_unlock(&cq->handler_lock);
	} else if (type == WEFT_EVENT_CQ_ERROR && ibcq->event_handler) {
		ibcq->event_handler(event, ibcq->cq_context);
	}
}

static void weft_qp_event(struct weft_object *object, u8 type, struct ib_event *event)
{
	struct weft_qp *qp = container_of(object, struct weft_qp, object);
	struct ib_qp *ibqp = &qp->ibqp;

	if (type == WEFT_EVENT_QP_LAST_WQE)
		atomic_set(&qp->last_wqe_reported, 1);
	event->element.qp = ibqp;
	if (ibqp->event_handler)
		ibqp->event_handler(event, ibqp->qp_context);
}

static void weft_srq_event(struct weft_object *object, u8 type, struct ib_event *event)
{
	struct ib_srq *srq = &container_of(object, struct weft_srq, object)->ibsrq;

	event->element.srq = srq;
	if (srq->event_handler)
		srq->event_handler(event, srq->srq_context);
}

static void weft_object_event(struct weft_dev *dev, struct weft_objects *objects,
			      const struct weft_eqe *eqe,
			      void (*handler)(struct weft_object *, u8, struct ib_event *))
{
	struct ib_event event = { .device = &dev->ibdev, .event = weft_event_to_ib(eqe->type) };
	struct weft_object *object = weft_object_get(objects, le32_to_cpu(eqe->object));

	if (object) {
		handler(object, eqe->type, &event);
		weft_object_put(object);
	}
}

/* Drops events that arrive before the ib_device is registered or during unregistration. */
void weft_dispatch_event(struct weft_dev *dev, struct ib_event *event)
{
	if (ib_device_try_get(&dev->ibdev)) {
		ib_dispatch_event(event);
		ib_device_put(&dev->ibdev);
	}
}

static void weft_fault_event(struct weft_dev *dev, const struct weft_eqe *eqe)
{
	struct weft_object *object = weft_object_get(&dev->qps, le32_to_cpu(eqe->object));

	if (object) {
		queue_work(dev->fault_wq,
			   &container_of(object, struct weft_qp, object)->fault_work);
		weft_object_put(object);
	}
}

static void weft_port_event(struct weft_dev *dev, const struct weft_eqe *eqe)
{
	struct ib_event event = {
		.device = &dev->ibdev,
		.event = weft_event_to_ib(eqe->type),
		.element.port_num = le32_to_cpu(eqe->object),
	};

	if (rdma_is_port_valid(&dev->ibdev, event.element.port_num))
		weft_dispatch_event(dev, &event);
}

/* Unknown event types, which a newer device may send, are ignored. */
static void weft_handle_event(struct weft_dev *dev, const struct weft_eqe *eqe)
{
	trace_weft_event(dev, eqe);
	switch (eqe->type) {
	case WEFT_EVENT_CQ_COMPLETION ... WEFT_EVENT_CQ_ERROR:
		weft_object_event(dev, &dev->cqs, eqe, weft_cq_event);
		break;
	case WEFT_EVENT_QP_FATAL ... WEFT_EVENT_QP_LAST_WQE:
		weft_object_event(dev, &dev->qps, eqe, weft_qp_event);
		break;
	case WEFT_EVENT_QP_PAGE_FAULT:
		weft_fault_event(dev, eqe);
		break;
	case WEFT_EVENT_SRQ_ERROR ... WEFT_EVENT_SRQ_LIMIT:
		weft_object_event(dev, &dev->srqs, eqe, weft_srq_event);
		break;
	case WEFT_EVENT_PORT_ACTIVE ... WEFT_EVENT_PORT_REREGISTER:
		weft_port_event(dev, eqe);
		break;
	}
}

static irqreturn_t weft_eq_interrupt(int irq, void *data)
{
	struct weft_eq *eq = data;
	struct weft_eqe *entry;

	/* The device also reports a fatal error with an interrupt on EQ 0. */
	if (eq == eq->dev->eqs)
		weft_check_health_soon(eq->dev);

	do {
		while ((entry = weft_queue_peek(&eq->queue, eq->consumed))) {
			struct weft_eqe eqe = *entry;

			weft_queue_consume(&eq->queue, ++eq->consumed);
			weft_handle_event(eq->dev, &eqe);
		}
		WRITE_ONCE(eq->queue.record->armed, 1);
		/* Pairs with the device's barrier between writing an event and reading @armed. */
		mb();
	} while (weft_queue_peek(&eq->queue, eq->consumed));

	return IRQ_HANDLED;
}

static int weft_eq_init(struct weft_dev *dev, unsigned int number)
{
	struct weft_eq *eq = &dev->eqs[number];
	struct weft_create_eq cmd;
	int irq, err;

	eq->dev = dev;
	err = weft_queue_init(dev, &eq->queue, WEFT_EQ_DEPTH, ilog2(sizeof(struct weft_eqe)), NULL);
	if (err)
		return err;
	eq->queue.record->armed = 1;

	irq = pci_irq_vector(dev->pdev, number);
	err = request_irq(irq, weft_eq_interrupt, 0, number ? "weft-comp" : "weft-async", eq);
	if (err)
		return err;
	eq->irq = irq;

	cmd.ring = weft_queue_describe(&eq->queue);
	return weft_cmd(dev, WEFT_CMD_CREATE_EQ, number, &cmd, sizeof(cmd));
}

int weft_eqs_init(struct weft_dev *dev)
{
	unsigned int i, wanted = min(num_possible_cpus() + 1, (unsigned int)dev->info.max_eqs);
	int err;

	dev->eqs = kvzalloc_objs(*dev->eqs, wanted);
	if (!dev->eqs)
		return -ENOMEM;

	err = pci_alloc_irq_vectors(dev->pdev, 2, wanted, PCI_IRQ_MSIX);
	if (err < 0) {
		kvfree(dev->eqs);
		return err;
	}
	dev->num_eqs = err;

	for (i = 0; i < dev->num_eqs; i++) {
		err = weft_eq_init(dev, i);
		if (err) {
			weft_eqs_cleanup(dev);
			return err;
		}
	}
	return 0;
}

/* Only a reset destroys EQs, so this stops the device. */
void weft_eqs_cleanup(struct weft_dev *dev)
{
	struct weft_eq *eq;

	weft_stop_device(dev);
	for (eq = dev->eqs; eq < dev->eqs + dev->num_eqs; eq++) {
		if (eq->irq)
			free_irq(eq->irq, eq);
		weft_queue_cleanup(dev, &eq->queue);
	}
	pci_free_irq_vectors(dev->pdev);
	kvfree(dev->eqs);
}
