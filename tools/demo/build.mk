# SPDX-License-Identifier: GPL-2.0
$(GUEST)/bin/demo-counter: $(O)/tools/demo/counter.o $(LIB_A)
	$(link)

$(GUEST)/bin/demo: tools/demo/show
	@install -D $< $@

guest-files: $(GUEST)/bin/demo-counter $(GUEST)/bin/demo

demo:
	@scripts/guest -p 'tools/demo tools/bench tools/examples' demo
