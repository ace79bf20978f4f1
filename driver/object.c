// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Allocation of object numbers, and lookup by number that is safe in an interrupt. */
#include "weft.h"

void weft_objects_init(struct weft_objects *objects, u32 first, u32 count)
{
	xa_init_flags(&objects->xa, XA_FLAGS_ALLOC | XA_FLAGS_LOCK_IRQ);
	objects->limit = XA_LIMIT(first, count - 1);
}

static void weft_object_init(struct weft_object *object)
{
	refcount_set(&object->refs, 1);
	init_completion(&object->unused);
}

int weft_object_add(struct weft_objects *objects, struct weft_object *object)
{
	int err;

	weft_object_init(object);
	err = xa_alloc_cyclic_irq(&objects->xa, &object->number, object, objects->limit,
				  &objects->next, GFP_KERNEL);
	return err < 0 ? -ENOMEM : 0;
}

int weft_object_add_at(struct weft_objects *objects, struct weft_object *object, u32 number)
{
	weft_object_init(object);
	object->number = number;
	return xa_insert_irq(&objects->xa, number, object, GFP_KERNEL);
}

/* Stores @object at a @number that is already reserved, so it cannot fail. */
void weft_object_publish(struct weft_objects *objects, struct weft_object *object, u32 number)
{
	weft_object_init(object);
	object->number = number;
	xa_store_irq(&objects->xa, number, object, GFP_ATOMIC);
}

/* Drops the initial reference and waits for the rest. @object must be out of its table. */
void weft_object_wait(struct weft_object *object)
{
	weft_object_put(object);
	wait_for_completion(&object->unused);
}

void weft_object_remove(struct weft_objects *objects, struct weft_object *object)
{
	xa_erase_irq(&objects->xa, object->number);
	weft_object_wait(object);
}

struct weft_object *weft_object_get(struct weft_objects *objects, u32 number)
{
	struct weft_object *object;
	unsigned long flags;

	xa_lock_irqsave(&objects->xa, flags);
	object = xa_load(&objects->xa, number);
	if (object)
		refcount_inc(&object->refs);
	xa_unlock_irqrestore(&objects->xa, flags);
	return object;
}

void weft_object_put(struct weft_object *object)
{
	if (refcount_dec_and_test(&object->refs))
		complete(&object->unused);
}
