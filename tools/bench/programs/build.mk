# SPDX-License-Identifier: GPL-2.0
# These run only in a guest, where tools/pthread/programs provides PHP.
PACKAGES += libsmartcols-dev liblmdb-dev libtdb-dev

BENCH_PROGRAMS := tools/bench/programs
WORKER_SOURCES := $(BENCH_PROGRAMS)/worker.c tools/bench/processes.c tools/bench/quota.c

$(GUEST)/bin/gosync-bench-programs: private LDLIBS += -lsmartcols -lm
$(GUEST)/bin/gosync-bench-programs: $(patsubst %,$(O)/tools/bench/%.o, \
		main options report plot quota programs/suite programs/launch) $(LIB_A)
	$(link)

$(GUEST)/bin/gosync-bench-worker: private LDLIBS += -llmdb -ltdb
$(GUEST)/bin/gosync-bench-worker: $(O)/$(BENCH_PROGRAMS)/native.o $(WORKER_SOURCES:%.c=$(O)/%.o) \
		$(patsubst %,$(O)/tools/pthread/programs/%.o,lmdb tdb) $(LIB_A)
	$(link)

$(GUEST)/lib/bench/callback.so: $(BENCH_PROGRAMS)/callback.c $(WORKER_SOURCES) $(LIB_A) \
		$(wildcard tools/bench/*.h $(BENCH_PROGRAMS)/*.h)
	$(call show,LD)$(CC) $(USER_CFLAGS) $(CFLAGS) -shared -fPIC -o $@ $(filter %.c %.a,$^)

$(GUEST)/lib/bench/apcu.php $(GUEST)/lib/bench/pairs.awk: $(GUEST)/lib/bench/%: $(BENCH_PROGRAMS)/%
	@install -Dm644 $< $@

$(GUEST)/bin/measure-programs: $(BENCH_PROGRAMS)/measure
	@install -D $< $@

$(GUEST)/bin/check-bench-programs: $(BENCH_PROGRAMS)/check
	@install -D $< $@

guest-files: $(addprefix $(GUEST)/lib/bench/,apcu.php callback.so pairs.awk) \
	     $(addprefix $(GUEST)/bin/,gosync-bench-programs gosync-bench-worker measure-programs \
				       check-bench-programs)

## make bench-programs       only APCu, LMDB and TDB, stock against gosyncctl run; takes K and ARGS
.PHONY: bench-programs
bench-programs:
	@tools/bench/run programs $(BENCH_KERNEL) $(ARGS)
