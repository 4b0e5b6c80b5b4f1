# SPDX-License-Identifier: GPL-2.0
PACKAGES += liblmdb-dev libtdb-dev

PROGRAMS_DIR := tools/pthread/programs

$(GUEST)/bin/kill_writers: private LDLIBS += -llmdb -ltdb
$(GUEST)/bin/kill_writers: $(patsubst %,$(O)/$(PROGRAMS_DIR)/%.o,kill_writers lmdb tdb)
	$(link)

PROGRAMS_TESTS := $(addprefix $(GUEST)/bin/test-,fio glibc php stores)
PROGRAMS_DATA := $(addprefix $(GUEST)/lib/programs/, \
		   common.sh glibc-exceptions killed-readers.php waiting-reader.php)

$(PROGRAMS_TESTS): $(GUEST)/bin/%: $(PROGRAMS_DIR)/%
	@install -D $< $@

$(PROGRAMS_DATA): $(GUEST)/lib/programs/%: $(PROGRAMS_DIR)/%
	@install -Dm644 $< $@

$(GUEST)/lib/programs/tap.sh: tools/testing/library/tap.sh
	@install -Dm644 $< $@

guest-files: $(GUEST)/bin/kill_writers $(PROGRAMS_TESTS) $(PROGRAMS_DATA) $(GUEST)/lib/programs/tap.sh
