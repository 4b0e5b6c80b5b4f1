# SPDX-License-Identifier: GPL-2.0
subdir-ccflags-y := -I$(src)/gosync_mod -I$(src)/gosync_mod/include -I$(src)/uapi \
		    -include $(src)/gosync_mod/compat.h -Wfatal-errors
ccflags-y := -DGOSYNC_VERSION='"$(file < $(src)/VERSION)"'

# $(call gosync-have,NAME,HEADER) defines HAVE_NAME, for compat.h, if <linux/HEADER> has that
# name in a line that is not a comment.
gosync-have = $(shell grep -Ev '^[[:space:]]*/?[*]' $(srctree)/include/linux/$(2) | \
		      grep -w $(1) >/dev/null && echo -DHAVE_$(1))
subdir-ccflags-y += $(call gosync-have,file_user_path,fs.h)
subdir-ccflags-y += $(call gosync-have,get_user_page_vma_remote,mm.h)
subdir-ccflags-y += $(call gosync-have,hrtimer_setup,hrtimer.h)
subdir-ccflags-y += $(call gosync-have,sched_throttle_work,sched.h)
subdir-ccflags-y += $(call gosync-have,vfs_mmap,fs.h)
subdir-ccflags-y += $(call gosync-have,vm_flags_clear,mm.h)
subdir-ccflags-y += $(call gosync-have,vma_flags_t,shmem_fs.h)

obj-m := gosync.o
gosync-y := $(patsubst $(src)/%.c,%.o,$(sort $(wildcard $(src)/gosync_mod/*/*.c)))

# Tests, benchmarks and samples are modules of their own: name their directories in EXTRA.
obj-m += $(addsuffix /,$(EXTRA))
