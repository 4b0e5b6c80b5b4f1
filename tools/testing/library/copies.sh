#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The Coccinelle rule, run as the manual tells a user to.

# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../../../scripts/common.sh"
# shellcheck source=tools/testing/library/tap.sh
. "$top/tools/testing/library/tap.sh"

need coccinelle libpython3.11
sample=$top/tools/testing/library/copies.c

reported() {
	spatch --very-quiet --sp-file "$top/scripts/coccinelle/copied_lock.cocci" "$sample" |
		cut -d : -f 2 | sort -nu
}

check "every copy is reported, and nothing else" \
	prints "$(grep -nF '/* copy */' "$sample" | cut -d : -f 1)" reported
finish
