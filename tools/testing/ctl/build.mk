# SPDX-License-Identifier: GPL-2.0
CTL_TESTS := $(O)/tools/testing/ctl

$(CTL_TESTS)/culprit.o: USER_CFLAGS += -Itools/testing/selftests -fomit-frame-pointer
$(GUEST)/bin/ctl_culprit: $(CTL_TESTS)/culprit.o $(O)/tools/testing/selftests/util.o $(LIB_A)
	$(link)

$(GUEST)/bin/ctl_leader $(GUEST)/bin/ctl_flock: $(GUEST)/bin/ctl_%: $(CTL_TESTS)/%.o
	$(link)

$(GUEST)/lib/ctl_other_abi.so: tools/testing/ctl/other_abi.c uapi/linux/gosync.h
	$(call show,CC)$(CC) $(USER_CFLAGS) $(CFLAGS) -shared -fPIC -o $@ $<

$(GUEST)/bin/ctl-%: tools/testing/ctl/ctl-%
	@install -D $< $@

guest-files: $(addprefix $(GUEST)/bin/ctl_,culprit leader flock) $(GUEST)/lib/ctl_other_abi.so \
	     $(patsubst tools/testing/ctl/%,$(GUEST)/bin/%,$(wildcard tools/testing/ctl/ctl-*))
