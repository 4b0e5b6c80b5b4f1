# SPDX-License-Identifier: GPL-2.0
# The plugin is found only by the program's own search path.
PRELOADED_FLAGS := -rdynamic -Wl,-rpath,'$$ORIGIN/../plugins'

$(GUEST)/bin/ctl_preloaded: private LDFLAGS += $(PRELOADED_FLAGS)
$(GUEST)/bin/ctl_preloaded: $(O)/tools/testing/pthread/preloaded.o
	$(link)

$(GUEST)/plugins/plugin%.so: tools/testing/pthread/plugin.c tools/testing/pthread/whose.h
	$(call show,LD)$(CC) $(if $(filter 32,$*),$(M32)) $(USER_CFLAGS) -shared -fPIC -o $@ $<

guest-files: $(GUEST)/bin/ctl_preloaded $(GUEST)/plugins/plugin64.so

# The same programs in 32 bits, with each size of time_t. They use nothing of libgosync's.
ifdef M32
PTHREAD_TEST_INPUTS := tools/testing/selftests/util.c $(wildcard tools/testing/pthread/*.h) \
		       $(wildcard tools/testing/selftests/*.h)
link32 = $(call show,LD)$(CC) $(M32) $(USER_CFLAGS) -isystem $(O)/kselftest -Itools/testing/selftests \
	 -Wno-sign-compare -O1 -s $(1) -o $@ $(filter %.c,$^)

$(GUEST)/bin/ctl_preloaded32: tools/testing/pthread/preloaded.c tools/testing/pthread/whose.h
	$(call link32,$(PRELOADED_FLAGS))

$(GUEST)/bin/%_test32: tools/testing/pthread/%_test.c $(PTHREAD_TEST_INPUTS) | $(O)/kselftest
	$(call link32)

$(GUEST)/bin/%_test32_time64: tools/testing/pthread/%_test.c $(PTHREAD_TEST_INPUTS) | $(O)/kselftest
	$(call link32,-D_TIME_BITS=64)

# glibc loads it to cancel a thread.
$(GUEST)/lib/libgcc_s.so.1:
	@install -D $$($(CC) -print-file-name=$(@F)) $@

$(GUEST)/lib32/libgcc_s.so.1:
	@install -D $$($(CC) -m32 -print-file-name=$(@F)) $@

guest-files: $(addprefix $(GUEST)/bin/,ctl_preloaded32 posix_test32 posix_test32_time64 preload_test32) \
	     $(GUEST)/plugins/plugin32.so $(GUEST)/lib/libgcc_s.so.1 $(GUEST)/lib32/libgcc_s.so.1
endif
