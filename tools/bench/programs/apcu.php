<?php
// SPDX-License-Identifier: GPL-2.0
// The APCu workload: fetches of short strings, among which are stores and increments in equal parts.

const KEYS = 256;
const STEPS = 1024;

$keys = array_map(fn($n) => "page/$n", range(0, KEYS - 1));
$value = str_repeat('x', 64);
if (apcu_store(array_fill_keys($keys, $value) + ['hits' => 0]) !== [])
	throw new Exception('cannot fill APCu');

// Each worker walks through the same shuffled list, from its own start.
$order = range(0, STEPS - 1);
mt_srand(1);
shuffle($order);

$operate = function (int $task, int $writes, int $n) use ($keys, $value, $order) {
	static $step = 0;

	while ($n--) {
		$i = ($step++ + 97 * $task) % STEPS;
		$key = $keys[$i % KEYS];
		if ($order[$i] >= $writes)
			$done = apcu_fetch($key);
		elseif ($order[$i] & 1)
			$done = apcu_store($key, $value);
		else
			$done = apcu_inc('hits');
		if ($done === false)
			throw new Exception("APCu failed on $key");
	}
};

$library = FFI::cdef('int serve_php(void (*operate)(uint32_t, uint32_t, uint32_t));',
		     __DIR__ . '/callback.so');
exit($library->serve_php($operate));
