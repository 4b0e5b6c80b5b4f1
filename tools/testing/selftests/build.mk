# SPDX-License-Identifier: GPL-2.0
# Every NAME_test.c under tools/testing is a program, NAME_test, on the kselftest harness.

TEST_SOURCES := $(wildcard tools/testing/*/*_test.c tools/testing/*/*/*_test.c)
TEST_UTIL := $(O)/tools/testing/selftests/util.o

# The harness comes from the kernel's source.
$(O)/kselftest:
	@mkdir -p $(@D)
	@source=$$(scripts/kernel source 6.12) && ln -sfn "$$source/tools/testing/selftests" $@

define selftest
$(GUEST)/bin/$(basename $(notdir $(1))): $(O)/$(1:.c=.o) $(TEST_UTIL) $(LIB_A)
	$$(link)
$(O)/$(1:.c=.o): USER_CFLAGS += -isystem $(O)/kselftest -Itools/testing/selftests -Wno-sign-compare
$(O)/$(1:.c=.o): | $(O)/kselftest
guest-files: $(GUEST)/bin/$(basename $(notdir $(1)))
endef
$(foreach source,$(TEST_SOURCES),$(eval $(call selftest,$(source))))
