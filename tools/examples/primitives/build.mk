# SPDX-License-Identifier: MIT
PRIMITIVE_EXAMPLES := $(patsubst tools/examples/primitives/%.c,$(GUEST)/bin/example-%, \
			$(wildcard tools/examples/primitives/*.c))

$(PRIMITIVE_EXAMPLES): $(GUEST)/bin/example-%: $(O)/tools/examples/primitives/%.o $(LIB_A)
	$(link)

$(GUEST)/bin/check-primitive-examples: tools/examples/primitives/check
	@install -D $< $@

guest-files: $(PRIMITIVE_EXAMPLES) $(GUEST)/bin/check-primitive-examples
