# SPDX-License-Identifier: GPL-2.0
PACKAGES += g++ python3

$(O)/tools/testing/library/tsan.o $(GUEST)/bin/library-tsan: private override CFLAGS += -fsanitize=thread
$(GUEST)/bin/library-tsan: $(O)/tools/testing/library/tsan.o $(LIB_A)
	$(link)

$(O)/tools/testing/library/cxx.o: tools/testing/library/cxx.cc
	$(call show,CXX)$(CXX) -std=gnu++17 -Wall -Wextra -Iuapi -Itools/lib -Itools/testing/selftests \
		-MMD -MP -c -o $@ $<

$(GUEST)/bin/library-cxx: private LDLIBS += -lstdc++ -lm
$(GUEST)/bin/library-cxx: $(O)/tools/testing/library/cxx.o $(O)/tools/testing/selftests/util.o $(LIB_A)
	$(link)

$(GUEST)/lib/library/%.sh: tools/testing/library/%.sh
	@install -D $< $@

guest-files: $(GUEST)/bin/library-tsan $(GUEST)/bin/library-cxx \
	     $(patsubst %,$(GUEST)/lib/library/%.sh,tap examples tsan)
