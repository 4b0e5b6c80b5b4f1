# SPDX-License-Identifier: GPL-2.0
PRELOAD_NAME := libgosync-pthread.so
PRELOAD := $(O)/lib/$(PRELOAD_NAME)
PRELOAD_SOURCES := $(wildcard tools/pthread/*.c) $(LIB_SOURCES)
PRELOAD_OBJECTS := $(PRELOAD_SOURCES:%.c=$(O)/tools/pthread/%.o)
PRELOAD_MAP := $(O)/tools/pthread/exports.map

# A cancelled thread is unwound from whichever instruction it is at, and arm64 cannot do that from
# the PLT. It takes -O2 to make the jump at the end of dlopen().
PRELOAD_CFLAGS := -O2 -fPIC -fexceptions -fasynchronous-unwind-tables -fno-plt -ffunction-sections \
		  -fno-semantic-interposition -ftls-model=initial-exec
PRELOAD_LDFLAGS := -shared -Wl,-soname,$(PRELOAD_NAME),--version-script=$(PRELOAD_MAP) \
		   -Wl,-z,nodelete,--gc-sections

$(PRELOAD_OBJECTS): $(O)/tools/pthread/%.o: %.c
	$(call show,CC)$(CC) $(USER_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(PRELOAD_CFLAGS) -MMD -MP -c -o $@ $<

$(PRELOAD_MAP): tools/pthread/exports.map
	$(call show,CPP)$(CC) -E -P -x c -o $@ $<

$(PRELOAD): $(PRELOAD_OBJECTS) $(PRELOAD_MAP)
	$(call show,LD)$(CC) $(CFLAGS) $(LDFLAGS) $(PRELOAD_LDFLAGS) -o $@ $(PRELOAD_OBJECTS)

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

$(GUEST)/lib32/$(PRELOAD_NAME): $(PRELOAD_SOURCES) $(wildcard tools/pthread/*.h) $(LIB_HEADERS) \
			        $(PRELOAD_MAP)
	$(call show,LD)$(CC) $(M32) $(USER_CFLAGS) $(PRELOAD_CFLAGS) $(PRELOAD_LDFLAGS) -o $@ \
		$(filter %.c,$^)

guest-files: $(GUEST)/lib32/$(PRELOAD_NAME)
endif
