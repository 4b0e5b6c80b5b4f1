# SPDX-License-Identifier: GPL-2.0
PACKAGES += e2fsprogs

# About the smallest ext4 that has a journal.
$(GUEST)/share/ext4.img.gz:
	$(call show,MKFS)PATH=$$PATH:/usr/sbin:/sbin mke2fs -qF -t ext4 -b 1024 -I 256 $(@:.gz=) 3M \
		>/dev/null && gzip -f $(@:.gz=)

guest-files: $(GUEST)/share/ext4.img.gz

ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine 2>/dev/null)),)
# Not gcc-multilib, which conflicts with every cross compiler.
PACKAGES += libc6-dev-i386 lib32gcc-12-dev musl-tools

# All of these take the kernel's headers from the machine's own.
PEER_FLAGS = $(USER_CFLAGS) -O1 -Itools/testing/selftests -idirafter /usr/include \
	     -idirafter /usr/include/x86_64-linux-gnu
PEER_SOURCES := tools/testing/robust/peer.c tools/testing/selftests/util.c
PEER_INPUTS := $(PEER_SOURCES) tools/testing/robust/peer.h tools/testing/selftests/util.h
PEER := $(GUEST)/bin/robust_peer_

# One 32-bit library serves either time_t.
$(O)/robust/libgosync32.o: $(LIB_SOURCES) $(LIB_HEADERS)
	$(call show,CC)$(CC) -m32 $(PEER_FLAGS) -r -o $@ $(LIB_SOURCES)

$(PEER)32_time64: private PEER_FLAGS += -D_TIME_BITS=64
$(PEER)32 $(PEER)32_time64: $(PEER_INPUTS) $(O)/robust/libgosync32.o
	$(call show,LD)$(CC) -m32 $(PEER_FLAGS) -static -s -o $@ $(filter %.c %.o,$^)

$(PEER)musl: $(PEER_INPUTS) $(LIB_SOURCES) $(LIB_HEADERS)
	$(call show,LD)musl-gcc $(PEER_FLAGS) -static -s -o $@ $(filter %.c,$^)

$(PEER)64: $(PEER_INPUTS) $(LIB_A)
	$(call show,LD)$(CC) $(PEER_FLAGS) -s -o $@ $(filter %.c %.a,$^)

guest-files: $(addprefix $(PEER),32 32_time64 musl 64)
endif
