# SPDX-License-Identifier: GPL-2.0
# The guest's programs need only the library. The script "run" asks for the host's by name.
CHAN_SRC := tools/bench/channels
CHAN_OBJ := $(O)/$(CHAN_SRC)
CHAN_BIN := $(O)/bench-channels/bin
CHAN_GUEST_QUEUES := gosync gosync-take socket
CHAN_WORKLOADS := $(CHAN_GUEST_QUEUES:%=$(GUEST)/bin/chanbench-%)
CHAN_COUNTERS := $(CHAN_GUEST_QUEUES:%=$(GUEST)/bin/chancount-%)
ICEORYX_INCLUDES = $(addprefix -isystem ,$(wildcard /usr/include/iceoryx/v*))

$(CHAN_OBJ)/gosync-take.o: $(CHAN_SRC)/gosync.c
	$(call show,CC)$(CC) $(USER_CFLAGS) $(CPPFLAGS) $(CFLAGS) -DTAKE=1 -MMD -MP -c -o $@ $<

$(CHAN_OBJ)/boost.o: $(CHAN_SRC)/boost.cpp $(CHAN_SRC)/queue.h
	$(call show,CXX)$(CXX) -Wall -DNDEBUG $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(CHAN_WORKLOADS): $(GUEST)/bin/chanbench-%: $(CHAN_OBJ)/workload.o $(CHAN_OBJ)/%.o $(LIB_A)
	$(link)

$(CHAN_COUNTERS): $(GUEST)/bin/chancount-%: $(CHAN_OBJ)/count.o $(CHAN_OBJ)/%.o $(LIB_A)
	$(link)

$(CHAN_BIN)/chanbench-boost: private LDLIBS += -lstdc++
$(CHAN_BIN)/chanbench-zeromq: private LDLIBS += -lzmq
$(CHAN_BIN)/chanbench-%: $(CHAN_OBJ)/workload.o $(CHAN_OBJ)/%.o
	$(link)

$(CHAN_OBJ)/iceoryx.o: USER_CFLAGS += $(ICEORYX_INCLUDES)
$(CHAN_BIN)/iceoryx-workload: private LDLIBS += -liceoryx_binding_c
$(CHAN_BIN)/iceoryx-workload: $(CHAN_OBJ)/workload.o $(CHAN_OBJ)/iceoryx.o
	$(link)

$(CHAN_BIN)/chanbench-iceoryx: $(CHAN_SRC)/with-roudi $(CHAN_BIN)/iceoryx-workload
	@install -D $< $@

$(CHAN_BIN)/chanbench-go: $(CHAN_SRC)/go.go
	$(call show,GO)/usr/lib/go/bin/go build -o $@ $<

$(CHAN_BIN)/chanbench-pass $(GUEST)/bin/chanbench-pass: $(CHAN_SRC)/pass
	@install -D $< $@

$(GUEST)/bin/check-chanbench: $(CHAN_SRC)/check
	@install -D $< $@

guest-files: $(CHAN_WORKLOADS) $(CHAN_COUNTERS) $(GUEST)/bin/chanbench-pass \
	     $(GUEST)/bin/check-chanbench

## make bench-channels       compare channels with other queues; takes K=counted, and ARGS (try -h)
.PHONY: bench-channels
bench-channels:
	@$(CHAN_SRC)/run -k $(BENCH_KERNEL) $(ARGS)
