# SPDX-License-Identifier: GPL-2.0
## make deb                  Debian's packages, in O/deb
## make install              the module for KDIR's kernel, and all else; takes DESTDIR and prefix
## make uninstall            with the same settings
## make test-all             also the other kernels and machines
## make test-systemd         the packages in a Debian guest, with DKMS and a reboot

SOURCE_DIR = $(prefix)/src/gosync-$(VERSION)
MODULE_SOURCES = Kbuild VERSION $(shell find gosync_mod uapi tools/bench -type f \
		   \( -name '*.[ch]' ! -name '*.mod.c' -o -name Kbuild \))

# Debian's kernel.release lacks the suffix of the directory's name.
KERNEL_RELEASE = $(or $(shell cut -sd '"' -f 2 $(KDIR)/include/generated/utsrelease.h), \
		      $(error no kernel headers in $(KDIR): install them, or set KDIR))
MODULE_DIR = $(DESTDIR)/lib/modules/$(KERNEL_RELEASE)/updates
update_caches = $(if $(DESTDIR),,depmod $(KERNEL_RELEASE) && ldconfig)

.PHONY: deb install install-files install-source uninstall test-all test-systemd

deb:
	@tools/packaging/make-deb

test-all:
	@scripts/test -a

test-systemd:
	@tools/packaging/test/systemd.sh

install-files: install-tools install-man install-source

install-source:
	@for file in $(MODULE_SOURCES); do \
		install -Dm644 $$file $(DESTDIR)$(SOURCE_DIR)/$$file || exit; \
	done
	install -D -t $(DESTDIR)$(SOURCE_DIR)/tools/packaging tools/packaging/keep-symvers
	sed 's/#MODULE_VERSION#/$(VERSION)/' tools/packaging/dkms.conf >$(DESTDIR)$(SOURCE_DIR)/dkms.conf
	install -Dm644 -t $(DESTDIR)$(prefix)/lib/udev/rules.d tools/packaging/60-gosync.rules
	install -Dm644 tools/packaging/modules-load.conf $(DESTDIR)$(prefix)/lib/modules-load.d/gosync.conf
	install -Dm644 -t $(DESTDIR)$(datadir)/gosync scripts/coccinelle/copied_lock.cocci
	sed -e 's|@SOURCE_DIR@|$(SOURCE_DIR)|' -e 's|@VERSION@|$(VERSION)|' \
		tools/packaging/module.mk.in >$(DESTDIR)$(datadir)/gosync/module.mk

install: install-files module
	install -Dm644 -t $(MODULE_DIR) gosync.ko
	install -m644 Module.symvers $(MODULE_DIR)/gosync.symvers
	$(update_caches)

# A staged installation is the list of what to remove.
uninstall:
	rm -f $(MODULE_DIR)/gosync.ko $(MODULE_DIR)/gosync.symvers
	rm -rf $(O)/stage
	$(MAKE) -s install-files DESTDIR=$(O)/stage
	find $(O)/stage ! -type d -printf '$(DESTDIR)/%P\0' | xargs -0 rm -f
	rm -rf $(O)/stage $(DESTDIR)$(SOURCE_DIR) $(DESTDIR)$(datadir)/gosync \
		$(DESTDIR)$(libdir)/cmake/gosync
	$(update_caches)
