# SPDX-License-Identifier: GPL-2.0
## make docs                 the manual, in O/docs/html
## make man                  a page for each call of the library, in O/docs/man3

KERNEL_DOC ?= $(or $(wildcard $(KDIR)/scripts/kernel-doc), \
		   $(shell scripts/kernel source 6.12)/scripts/kernel-doc)
DOC_HEADERS := tools/lib/gosync.h $(wildcard uapi/linux/*.h gosync_mod/include/gosync/*.h)

.PHONY: docs man install-man

# kernel-doc knows the kernel's attributes, and not the library's.
$(O)/docs/headers/%.h: %.h
	@mkdir -p $(@D)
	@sed -z -e 's/ GOSYNC_MUST_CHECK / /g' -e 's/\n\tGOSYNC_TIMED([a-z_]*);/;\n/g' $< >$@

docs: $(DOC_HEADERS:%=$(O)/docs/headers/%)
	@tools/docs/sphinx $(O)/docs

man: $(O)/docs/man3/.done

$(O)/docs/man3/.done: $(O)/docs/headers/tools/lib/gosync.h tools/docs/split-man.awk VERSION
	@rm -rf $(@D)
	$(call show,MAN)$(KERNEL_DOC) -man $< >$(@D)/.all
	@awk -v dir=$(@D) -v version=$(VERSION) -f tools/docs/split-man.awk $(@D)/.all
	@mv $(@D)/.all $@

install-man: man
	install -Dm644 -t $(DESTDIR)$(mandir)/man3 $(O)/docs/man3/*.3
