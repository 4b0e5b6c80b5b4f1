# SPDX-License-Identifier: MIT
SONAME := libgosync.so.0
LIB_SOURCES := $(wildcard tools/lib/*.c)
LIB_HEADERS := $(wildcard tools/lib/*.h uapi/*.h uapi/linux/*.h)
LIB_OBJECTS := $(LIB_SOURCES:%.c=$(O)/%.o)
LIB_A := $(O)/lib/libgosync.a
LIB_SO := $(O)/lib/libgosync.so.$(VERSION)

$(LIB_OBJECTS): USER_CFLAGS += -fPIC -fexceptions -fno-semantic-interposition

$(LIB_A): $(LIB_OBJECTS)
	$(call show,AR)rm -f $@ && $(AR) rcsD $@ $^

$(LIB_SO): $(LIB_OBJECTS) tools/lib/libgosync.map
	$(call show,LD)$(CC) $(CFLAGS) $(LDFLAGS) -shared -pthread -o $@ $(LIB_OBJECTS) \
		-Wl,-soname,$(SONAME),--version-script=tools/lib/libgosync.map,-z,nodelete
	@ln -sf $(@F) $(@D)/$(SONAME) && ln -sf $(SONAME) $(@D)/libgosync.so

$(GUEST)/lib/$(SONAME): $(LIB_SO)
	@install -D $< $@

tools: $(LIB_A) $(LIB_SO)
guest-files: $(GUEST)/lib/$(SONAME)
install-tools: install-lib

# $(call install-template,FILE,DIRECTORY) fills in FILE.in, for that directory under libdir.
install-template = install -d $(DESTDIR)$(libdir)/$(2) && \
	sed -e '/SPDX/d' -e 's|@prefix@|$(prefix)|' -e 's|@libdir@|$(libdir)|' \
	    -e 's|@includedir@|$(includedir)|' -e 's|@VERSION@|$(VERSION)|' -e 's|@SONAME@|$(SONAME)|' \
	    -e "s|@lib_to_include@|$$(realpath -ms --relative-to=$(libdir) $(includedir))|" \
	    tools/lib/$(1).in >$(DESTDIR)$(libdir)/$(2)/$(1)

.PHONY: install-lib
install-lib: $(LIB_A) $(LIB_SO)
	install -Dm644 -t $(DESTDIR)$(includedir) tools/lib/gosync.h tools/lib/gosync.hpp
	install -Dm644 -t $(DESTDIR)$(includedir)/linux $(wildcard uapi/linux/*.h)
	install -Dm644 -t $(DESTDIR)$(libdir) $(LIB_A) $(LIB_SO)
	cp -P $(O)/lib/$(SONAME) $(O)/lib/libgosync.so $(DESTDIR)$(libdir)
	$(call install-template,gosync.pc,pkgconfig)
	$(call install-template,gosync-config.cmake,cmake/gosync)
	$(call install-template,gosync-config-version.cmake,cmake/gosync)
