# SPDX-License-Identifier: GPL-2.0
subdir-ccflags-y := -I$(src)/gosync_mod -I$(src)/gosync_mod/include -I$(src)/uapi \
		    -include $(src)/gosync_mod/compat.h -Wfatal-errors
ccflags-y := -DGOSYNC_VERSION='"$(file < $(src)/VERSION)"'

obj-m := gosync.o
gosync-y := $(patsubst $(src)/%.c,%.o,$(sort $(wildcard $(src)/gosync_mod/*/*.c)))

# Tests, benchmarks and samples are modules of their own: name their directories in EXTRA.
obj-m += $(addsuffix /,$(EXTRA))
