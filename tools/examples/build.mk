# SPDX-License-Identifier: MIT
# Each NAME.c here is example-NAME in a guest.

EXAMPLES := $(patsubst tools/examples/%.c,$(GUEST)/bin/example-%,$(wildcard tools/examples/*.c))

$(EXAMPLES): $(GUEST)/bin/example-%: $(O)/tools/examples/%.o $(LIB_A)
	$(link)

$(GUEST)/bin/example-counter.py: tools/examples/counter.py
	@install -D $< $@

guest-files: $(EXAMPLES) $(GUEST)/bin/example-counter.py
