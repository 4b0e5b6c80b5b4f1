/* SPDX-License-Identifier: GPL-2.0 */
/* How a driver's calls reach an object that processes can write. */
#ifndef GOSYNC_SHARED_KERNEL_H
#define GOSYNC_SHARED_KERNEL_H

#include <gosync/base.h>
#include <linux/mm.h>

#include "handle.h"

/* All that can be told of an address without a walk of the page tables. */
static __always_inline int gosync_check_address(const void *addr)
{
	gosync_might_sleep();
	if (!IS_ALIGNED((unsigned long)addr, sizeof(u64)))
		return -EINVAL;
	if (is_vmalloc_addr(addr))
		return 0;
	if (!virt_addr_valid(addr))
		return -EFAULT;
	return gosync_is_private(virt_to_folio(addr)) ? -EOPNOTSUPP : 0;
}

/* The result of @call, a slow path, in which "ref" points to a ref for the object at @word. */
#define WITH_REF(word, call) ({						\
	struct gosync_handle h_;					\
	struct gosync_ref *ref = &h_.ref;				\
	int err_ = gosync_handle_open_kernel(&h_, word) ?: (call);	\
									\
	gosync_handle_close(&h_);					\
	err_;								\
})

#endif
