# SPDX-License-Identifier: GPL-2.0
# From the JSON of gosync-bench-programs: what a lock and an unlock take together.
# Under "gosyncctl run" a private mutex stays glibc's, so there the difference is the library's cost.

BEGIN { unit = ENVIRON["GOSYNC_GUEST"] == "counted" ? "instructions" : "ns" }

{ gsub(/[",]/, "") }

$1 == "shape:"		{ shape = $2 }
$1 == "tasks:"		{ alone = $2 == 1 }
$1 == "lock:"		{ is_ours = $2 ~ /^gosync-/ }

$1 == "ops_per_s:" && shape ~ /^pair-/ && alone {
	if (is_ours) {
		ours = 1e9 / $2
		next
	}
	stock = 1e9 / $2
	printf "%s: %.2f %s through the library, %.2f on glibc", shape, ours, unit, stock
	if (shape == "pair-private")
		printf "; it adds %.2f to a call%s", (ours - stock) / 2, unit == "ns" ? "; limit 2" : ""
	print ""
}
