# SPDX-License-Identifier: GPL-2.0
PRELOAD_NAME := libgosync-pthread.so
PRELOAD := $(O)/lib/$(PRELOAD_NAME)
PRELOAD_SOURCES := $(wildcard tools/pthread/*.c)
PRELOAD_OBJECTS := $(PRELOAD_SOURCES:%.c=$(O)/%.o)
PRELOAD_MAP := $(O)/tools/pthread/exports.map

# A cancelled thread is unwound from whichever instruction it is at.
PRELOAD_CFLAGS := -fPIC -fexceptions -fasynchronous-unwind-tables -fno-semantic-interposition \
		  -ftls-model=initial-exec
# Bound at once, since the loader's lock must not be needed inside a lock call.
PRELOAD_LDFLAGS := -shared -Wl,-soname,$(PRELOAD_NAME),--version-script=$(PRELOAD_MAP) \
		   -Wl,-z,nodelete,-z,now

$(PRELOAD_OBJECTS): USER_CFLAGS += $(PRELOAD_CFLAGS)

$(PRELOAD_MAP): tools/pthread/exports.map
	$(call show,CPP)$(CC) -E -P -x c -o $@ $<

$(PRELOAD): $(PRELOAD_OBJECTS) $(LIB_A) $(PRELOAD_MAP)
	$(call show,LD)$(CC) $(CFLAGS) $(LDFLAGS) $(PRELOAD_LDFLAGS) -o $@ $(filter %.o %.a,$^)

$(GUEST)/lib/$(PRELOAD_NAME): $(PRELOAD)
	@install -D $< $@

tools: $(PRELOAD)
guest-files: $(GUEST)/lib/$(PRELOAD_NAME)
install-tools: install-pthread

.PHONY: install-pthread
install-pthread: $(PRELOAD)
	install -Dm644 -t $(DESTDIR)$(libdir) $<

# For the guests' 32-bit programs.
ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine 2>/dev/null)),)
PACKAGES += libc6-dev-i386 lib32gcc-12-dev
M32 := -m32 -idirafter /usr/include/x86_64-linux-gnu

$(GUEST)/lib32/$(PRELOAD_NAME): $(PRELOAD_SOURCES) $(wildcard tools/pthread/*.h) $(LIB_SOURCES) \
				$(LIB_HEADERS) $(PRELOAD_MAP)
	$(call show,LD)$(CC) $(M32) $(USER_CFLAGS) $(PRELOAD_CFLAGS) -O2 $(PRELOAD_LDFLAGS) -o $@ \
		$(filter %.c,$^)

guest-files: $(GUEST)/lib32/$(PRELOAD_NAME)
endif
