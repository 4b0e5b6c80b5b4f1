# SPDX-License-Identifier: GPL-2.0
PROVE := $(O)/tools/testing/prove
PROVE_OBJECTS := $(patsubst %,$(PROVE)/%.o,step step_play step_chan fuzz crowd)
PROVE_PROGRAMS := $(addprefix $(GUEST)/bin/,every-step every-step-chan fuzz-words crowd)

$(PROVE_OBJECTS): USER_CFLAGS += -isystem $(O)/kselftest -Itools/testing/selftests
$(PROVE_OBJECTS): | $(O)/kselftest

# Bound at once, or the dynamic linker would be stepped through too.
$(GUEST)/bin/every-step $(GUEST)/bin/every-step-chan: private LDFLAGS += -Wl,-z,now
$(GUEST)/bin/every-step: $(PROVE)/step.o $(PROVE)/step_play.o
$(GUEST)/bin/every-step-chan: $(PROVE)/step.o $(PROVE)/step_chan.o
$(GUEST)/bin/fuzz-words: $(PROVE)/fuzz.o
# Static, for a cheaper fork.
$(GUEST)/bin/crowd: private LDFLAGS += -static
$(GUEST)/bin/crowd: $(PROVE)/crowd.o

$(PROVE_PROGRAMS): $(O)/tools/testing/selftests/util.o $(LIB_A)
	$(link)

$(GUEST)/bin/hostile-words: tools/testing/prove/hostile.sh
	@install -D $< $@

guest-files: $(PROVE_PROGRAMS) $(GUEST)/bin/hostile-words
