# SPDX-License-Identifier: MIT
$(GUEST)/bin/ring_client: $(O)/tools/examples/ring/ring_client.o $(LIB_A)
	$(link)

guest-files: $(GUEST)/bin/ring_client
