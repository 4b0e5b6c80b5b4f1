<?php
// SPDX-License-Identifier: GPL-2.0
// Make a reader wait for APCu's lock, until the file "release" appears. It then prints what it read.

pcntl_sigprocmask(SIG_BLOCK, [SIGUSR1]);
$reader = pcntl_fork();
if ($reader == 0) {
	pcntl_sigwaitinfo([SIGUSR1]);
	exit(apcu_fetch('key') . "\n");
}

// APCu calls this function with its write lock held.
apcu_entry('key', function () use ($reader) {
	posix_kill($reader, SIGUSR1);
	while (!file_exists('release'))
		usleep(10000);
	return 'released';
});
pcntl_waitpid($reader, $status);
