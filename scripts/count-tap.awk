# SPDX-License-Identifier: GPL-2.0
# Pass scripts/test's output through, and add up its results. A test that exits with an error,
# or reports nothing, has failed; so has a guest. A skip is counted apart, and is no pass.

function fail(what) {
	failures[failed++] = group ": " what
	blamed = 1
}

{ print }

/^# group: /		{ group = $3; test = ""; next }
/^# test: /		{ test = $3; results = blamed = 0; next }
/^ *ok .*# SKIP/	{ results++; skipped++; next }
/^ *ok /		{ results++; passed++; next }
/^ *not ok /		{ results++; fail(test ": " $0); next }

/# exit: [0-9]+$/ {
	if (!results)
		fail(test ": reported no result")
	else if ($NF != 0 && !blamed)
		fail(test ": exit status " $NF)
	test = ""
}

/# group exit: [1-9]/	{ fail("the run failed" (test ? " during " test : "")) }

END {
	for (i = 0; i < failed; i++)
		print "FAILED " failures[i]
	printf "%d passed, %d failed%s\n", passed, failed, skipped ? ", " skipped " skipped" : ""
	exit failed || !passed
}
