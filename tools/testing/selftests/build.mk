# SPDX-License-Identifier: GPL-2.0
# Every NAME_test.c under tools/testing is a program, NAME_test, on the kselftest harness.

TEST_SOURCES := $(wildcard tools/testing/*/*_test.c tools/testing/*/*/*_test.c)
# A cross compiler comes without the libraries of the event loops.
ifeq ($(K),arm64)
TEST_SOURCES := $(filter-out %/loop_test.c,$(TEST_SOURCES))
endif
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

SELFTESTS := $(O)/tools/testing/selftests
$(GUEST)/bin/waiting_test $(GUEST)/bin/reuse_test: $(SELFTESTS)/kinds.o
$(addprefix $(GUEST)/bin/,select_test poll_test chan_test chan_select_test): $(SELFTESTS)/kinds.o

PACKAGES += libevent-dev liburing-dev
$(GUEST)/bin/loop_test: private LDLIBS += -levent_core -luring

PACKAGES += g++
$(GUEST)/bin/once_test: $(SELFTESTS)/once_throw.o
$(GUEST)/bin/once_test: private LDLIBS += -lstdc++

$(SELFTESTS)/once_throw.o: tools/testing/selftests/once_throw.cc
	$(call show,CXX)$(CXX) -Wall -Wextra -Iuapi -Itools/lib $(CFLAGS) -MMD -MP -c -o $@ $<

# NAME_test_so is NAME_test with the shared library.
$(GUEST)/bin/%_test_so: $(SELFTESTS)/%_test.o $(SELFTESTS)/kinds.o $(TEST_UTIL) $(LIB_SO)
	$(link) $(LIB_SO)
guest-files: $(GUEST)/bin/fastpath_test_so $(GUEST)/bin/waiting_test_so

# select_test for 32-bit processes, with each time_t.
ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine 2>/dev/null)),)
PACKAGES += libc6-dev-i386 lib32gcc-12-dev
SELECT32 := $(GUEST)/bin/select_test32 $(GUEST)/bin/select_test32_time64

$(GUEST)/bin/select_test32_time64: private USER_CFLAGS += -D_TIME_BITS=64
$(SELECT32): $(addprefix tools/testing/selftests/,select_test.c kinds.c util.c) \
	     $(wildcard tools/testing/selftests/*.h) \
	     $(LIB_SOURCES) $(LIB_HEADERS) | $(O)/kselftest
	$(call show,LD)$(CC) -m32 $(USER_CFLAGS) -Wno-sign-compare -isystem $(O)/kselftest \
		-idirafter /usr/include/x86_64-linux-gnu -static -s -o $@ $(filter %.c,$^)

guest-files: $(SELECT32)
endif
