# SPDX-License-Identifier: GPL-2.0
# Judge a guest's kernel log, which has only warnings and worse. Print the command's exit
# status, or print what is wrong and fail.

# A report is one line, or all the lines of a WARN() or of a lockdep splat.
function judge(report, title,    i) {
	for (i = 0; i < declared; i++) {
		if (!seen[i] && index(report, expected[i])) {
			seen[i] = 1
			return
		}
	}
	if (!fault)
		fault = "undeclared in the kernel log: " title
}

BEGIN { declared = 0 }

{
	sub(/\r$/, "")
	sub(/^\[[ 0-9.]+\] /, "")
}

/^guest: start$/	{ started = 1; next }
/^guest: exit [0-9]+$/	{ status = $3; started = 0; next }
/^expect: /		{ expected[declared++] = substr($0, 9); next }

# Loading any out-of-tree module causes the first, and a busy host the others.
/loading (out-of-tree|test) module taints kernel/ { next }
/^hrtimer: interrupt took|^sched: (DL replenish lagged|RT throttling activated)/ { next }
# The torture takes CPUs offline. An IPI that reached one too late is still pending when it returns.
/^APIC: Stale IRR/ { next }

report != "" {
	report = report "\n" $0
	if (/WARNING|BUG/ || title ~ /cut here|^===/)
		title = $0
	if (index($0, last)) {
		judge(report, title)
		report = ""
	}
	next
}

/\[ cut here \]/		{ report = title = $0; last = "[ end trace"; next }
/^(=====+$|BUG: sleeping)/	{ report = title = $0; last = "</TASK>"; next }

(started && NF) || /^(BUG|WARNING|Oops|Kernel panic)/ { judge($0, $0) }

END {
	if (report != "")
		judge(report, title)
	for (i = 0; i < declared && !fault; i++)
		if (!seen[i])
			fault = "declared, but not in the kernel log: " expected[i]
	if (!fault && status == "")
		fault = "the guest stopped before its command had finished"
	print fault ? fault : status
	exit fault != ""
}
