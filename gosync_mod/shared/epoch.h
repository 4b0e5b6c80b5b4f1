/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GOSYNC_SHARED_EPOCH_H
#define GOSYNC_SHARED_EPOCH_H

#include <linux/mm_types.h>

int __must_check gosync_epoch_init(void);
void gosync_epoch_exit(void);
int __must_check gosync_epoch_mmap(struct vm_area_struct *vma);
void gosync_epoch_count_death(void);
u32 gosync_epoch_deaths(void);
void gosync_epoch_expire_soon(void);

#endif
