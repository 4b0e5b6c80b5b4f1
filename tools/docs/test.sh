#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The manual and the man pages.

# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../../scripts/common.sh"
# shellcheck source=tools/testing/library/tap.sh
. "$top/tools/testing/library/tap.sh"

need make groff-base
cd "$top"
docs=${O:-$top/build}/docs
mapfile -t calls < <(sed -n 's/^ \* \(gosync_[a-z_]*\)() - .*/\1/p' tools/lib/gosync.h)

manual() {
	local call

	make -s docs
	for call in "${calls[@]}"; do
		grep -q "id=\"c.$call\"" "$docs/html/library-api.html"
	done
	grep -q 'id="c.kernel.gosync_mutex_lock"' "$docs/html/kernel-api.html"
}

man_pages() {
	local call

	make -s man
	for call in "${calls[@]}"; do
		grep -q "^\.BI\? .*$call\b" "$docs/man3/$call.3"
	done
	prints "" sh -c 'groff -man -ww -z "$@" 2>&1' - "$docs"/man3/*.3
}

check "the manual builds without a warning, and has each call" manual
check "each call has a man page" man_pages
finish
