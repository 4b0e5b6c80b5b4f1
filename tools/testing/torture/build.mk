# SPDX-License-Identifier: GPL-2.0
TORTURE_OBJECTS := $(patsubst %,$(O)/tools/testing/torture/%.o,main audit user_locks actor)

$(TORTURE_OBJECTS): USER_CFLAGS += -isystem $(O)/kselftest -Itools/testing/selftests
$(TORTURE_OBJECTS): | $(O)/kselftest

# Static, since the cost of a fork and an exit sets the rate of kills.
$(GUEST)/bin/torture: private LDFLAGS += -static
$(GUEST)/bin/torture: $(TORTURE_OBJECTS) $(O)/tools/testing/selftests/util.o $(LIB_A)
	$(link)

$(GUEST)/bin/torture-broken: tools/testing/torture/broken.sh
	@install -D $< $@

guest-files: $(GUEST)/bin/torture $(GUEST)/bin/torture-broken

## make torture [SECONDS=60] [KILLS=...] [SEED=...] [K=debug]
##                           kill, stop and signal the users of every primitive
.PHONY: torture
torture: private seconds = $(or $(SECONDS),60)
torture:
	@scripts/guest -k $(if $(filter command line,$(origin K)),$(K),debug) -c 4 \
		-t $$(($(seconds) + $(or $(KILLS),0) + 300)) \
		torture -t $(seconds) $(KILLS:%=-k %) $(SEED:%=-s %)
