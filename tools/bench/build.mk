# SPDX-License-Identifier: GPL-2.0
PACKAGES += libsmartcols-dev

BENCH := $(O)/bin/gosync-bench
BENCH_OBJECTS := $(patsubst %,$(O)/tools/bench/%.o, \
		   main options suite report plot processes process_locks select_locks quota counting)

$(BENCH_OBJECTS): USER_CFLAGS += -falign-loops=16
$(BENCH): LDLIBS += -lsmartcols -lm
$(BENCH): $(BENCH_OBJECTS) $(LIB_A)
	$(link)

$(GUEST)/bin/gosync-bench: $(BENCH)
	@install -D $< $@

$(GUEST)/bin/check-bench: tools/bench/check
	@install -D $< $@

tools: $(BENCH)
guest-files: $(GUEST)/bin/gosync-bench $(GUEST)/bin/check-bench
install-tools: install-bench

.PHONY: install-bench bench-peers
install-bench: $(BENCH)
	install -Dm755 -t $(DESTDIR)$(bindir) $<
	install -Dm644 -t $(DESTDIR)$(mandir)/man1 tools/bench/gosync-bench.1

BENCH_KERNEL = $(if $(filter command line,$(origin K)),$(K),native)

## make bench ARGS=... K=... only some of it (see gosync-bench --help), or on another kernel
## make bench K=counted      count instructions, on one emulated CPU
## make bench-peers          compare kthreads with Go, parking_lot and nsync on the host
bench:
	@tools/bench/run locks $(BENCH_KERNEL) $(ARGS)
	@$(if $(ARGS),,tools/bench/run programs $(BENCH_KERNEL))

bench-peers:
	@tools/bench/peers/run
