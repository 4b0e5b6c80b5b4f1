# SPDX-License-Identifier: GPL-2.0
# Each directory under tools/ adds its own rules in a build.mk. Kbuild has the module's.

VERSION := $(file < VERSION)
O ?= $(CURDIR)/build
override O := $(abspath $(O))
export O
KDIR ?= /lib/modules/$(shell uname -r)/build
K ?= 6.12

prefix ?= /usr/local
bindir ?= $(prefix)/bin
libdir ?= $(prefix)/lib
includedir ?= $(prefix)/include
datadir ?= $(prefix)/share
mandir ?= $(datadir)/man

CFLAGS ?= -O2 -g
USER_CFLAGS = -std=gnu11 -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers \
	      -pthread -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Iuapi -Itools/lib

# What is here appears under /usr/local in a guest.
GUEST := $(O)/guest

# Debian's packages that guest-files needs; the directories that it builds; those with a module.
PACKAGES := gcc make libc6-dev
PARTS ?= $(wildcard tools/*/ tools/*/*/)
GUEST_MODULES = $(patsubst %/Kbuild,%,$(wildcard $(addsuffix /Kbuild,$(PARTS:%/=%))))

show = @mkdir -p $(@D) && printf '  %-7s %s\n' $(1) $(@:$(O)/%=%) && $()

.PHONY: help module tools install-tools guest-files guest-modules packages demo test lint bench \
	shell clean

help:
	@sed -n 's/^## \?//p' $(filter-out %.d,$(MAKEFILE_LIST))

## make demo                 see gosync work, in a guest
## make test                 lint, and every test that CI runs
## make test T=NAME [K=...]  the tests whose names contain NAME; scripts/test -l lists them
## make bench                compare gosync with its peers, in a guest
## make shell [K=...]        a shell in a guest; K names a kernel of scripts/kernel
## make lint                 checkpatch, shellcheck, sparse and W=1
## make module [KDIR=...]    gosync.ko, for the running kernel or another
## make tools                the user side, in O (default: build)
## make install-tools        install it; takes DESTDIR and prefix, needs no kernel headers
## make clean

lint:
	@scripts/$@

test:
	@scripts/test $(if $(filter command line,$(origin K)),-k $(K)) $(T)

shell:
	@scripts/guest -k $(K)

module:
	env -u O $(MAKE) -C $(KDIR) M=$(CURDIR) modules

clean:
	rm -rf $(O)
	find . -name .git -prune -o -type f \( -name '*.o' -o -name '*.ko' -o -name '.*.cmd' \
		-o -name '*.mod' -o -name '*.mod.c' -o -name modules.order -o -name Module.symvers \) \
		-exec rm {} +

packages:
	@echo $(PACKAGES)

guest-files: guest-modules

guest-modules:
	+@scripts/build-modules $(K) EXTRA='$(GUEST_MODULES)'

$(O)/%.o: %.c
	$(call show,CC)$(CC) $(USER_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# The recipe of a program, from the objects and archives among its prerequisites.
link = $(call show,LD)$(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $(filter %.o,$^) $(filter %.a,$^) \
       $(LDLIBS)

.SECONDARY:
.DELETE_ON_ERROR:
include tools/lib/build.mk
include $(filter-out tools/lib/%,$(wildcard $(addsuffix /build.mk,$(PARTS:%/=%))))
-include $(shell find $(O)/tools -name '*.d' 2>/dev/null)
