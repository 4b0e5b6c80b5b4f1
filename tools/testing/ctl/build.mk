# SPDX-License-Identifier: GPL-2.0
CTL_TESTS := $(O)/tools/testing/ctl

$(CTL_TESTS)/culprit.o: USER_CFLAGS += -Itools/testing/selftests -fomit-frame-pointer
$(GUEST)/bin/ctl_culprit: $(CTL_TESTS)/culprit.o $(O)/tools/testing/selftests/util.o $(LIB_A)
	$(link)

$(GUEST)/lib/ctl_other_abi.so: tools/testing/ctl/other_abi.c uapi/linux/gosync.h
	$(call show,CC)$(CC) $(USER_CFLAGS) $(CFLAGS) -shared -fPIC -o $@ $<

$(GUEST)/bin/ctl-%: tools/testing/ctl/ctl-%
	@install -D $< $@

guest-files: $(GUEST)/bin/ctl_culprit $(GUEST)/lib/ctl_other_abi.so \
	     $(patsubst tools/testing/ctl/%,$(GUEST)/bin/%,$(wildcard tools/testing/ctl/ctl-*))
