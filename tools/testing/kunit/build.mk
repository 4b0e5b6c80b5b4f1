# SPDX-License-Identifier: GPL-2.0
guest-files: $(GUEST)/bin/run-kunit $(GUEST)/bin/run-unload

$(GUEST)/bin/run-kunit $(GUEST)/bin/run-unload: $(GUEST)/bin/%: tools/testing/kunit/%
	$(call show,COPY)install $< $@
