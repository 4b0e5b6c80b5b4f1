# SPDX-License-Identifier: GPL-2.0
PACKAGES += libsmartcols-dev libdw-dev libelf-dev libprotobuf-c-dev protobuf-c-compiler zlib1g-dev

CTL := $(O)/bin/gosyncctl
CTL_DIR := $(O)/tools/gosyncctl
CTL_OBJECTS := $(patsubst %.c,$(O)/%.o,$(wildcard tools/gosyncctl/*.c))

$(CTL_DIR)/%.pb-c.c $(CTL_DIR)/%.pb-c.h: tools/gosyncctl/%.proto
	$(call show,PROTOC)protoc-c -I$(<D) --c_out=$(@D) $<

$(CTL_DIR)/pprof.pb-c.o: $(CTL_DIR)/pprof.pb-c.c
	$(call show,CC)$(CC) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(CTL_OBJECTS): USER_CFLAGS += -I$(CTL_DIR) -DGOSYNC_VERSION='"$(VERSION)"'
$(CTL_DIR)/main.o: VERSION
$(CTL_DIR)/pprof.o: $(CTL_DIR)/pprof.pb-c.h

$(CTL): LDLIBS += -lsmartcols -ldw -lelf -lprotobuf-c -lz
$(CTL): $(CTL_OBJECTS) $(CTL_DIR)/pprof.pb-c.o $(LIB_A)
	$(link)

$(GUEST)/bin/gosyncctl: $(CTL)
	@install -D $< $@

tools: $(CTL)
guest-files: $(GUEST)/bin/gosyncctl
install-tools: install-gosyncctl

.PHONY: install-gosyncctl
install-gosyncctl: $(CTL)
	install -D -t $(DESTDIR)$(bindir) $(CTL)
	install -Dm644 -t $(DESTDIR)$(mandir)/man1 tools/gosyncctl/gosyncctl.1
	install -Dm644 tools/gosyncctl/completion.bash \
		$(DESTDIR)$(datadir)/bash-completion/completions/gosyncctl
