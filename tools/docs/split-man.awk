# SPDX-License-Identifier: GPL-2.0
# Cut kernel-doc's stream of section 9 pages into files of section 3.

# The name of a page is one word, also for a struct.
/^struct [a-z_]+ \\- / { sub(/^struct /, "") }

/^\.TH / {
	close(file)
	split($0, quoted, "\"")
	sub(/^struct /, "", quoted[4])
	file = dir "/" quoted[4] ".3"
	printf ".TH %s 3 \"%s\" \"gosync %s\" \"gosync Manual\"\n", quoted[4], quoted[6], version >file
	next
}

/^\.SH SYNOPSIS/ {
	print ".SH LIBRARY\nlibgosync (\\fBpkg\\-config \\-\\-cflags \\-\\-libs gosync\\fP)" >file
	print $0 "\n.B #include <gosync.h>\n.PP" >file
	next
}

{ print >file }
