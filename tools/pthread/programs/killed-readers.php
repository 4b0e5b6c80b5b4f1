<?php
// SPDX-License-Identifier: GPL-2.0
// Kill workers that read from APCu, and after each kill see whether it can still be written to.
// APCu has one pthread rwlock, and glibc's counts a reader that died inside it for ever.
//
//	apt install php-cli php-apcu
//	php killed-readers.php
//	gosyncctl run php killed-readers.php

const KILLS = 50;
const PATIENCE = 5;	// seconds

// On the command line APCu is off, and only an option can turn it on.
if (ini_get('apc.enable_cli') === '0')
	pcntl_exec(PHP_BINARY, ['-d', 'apc.enable_cli=1', __FILE__]);

// Fork a worker that calls $job, once or over and over, and kill it soon after the first call has
// returned. The result is false if that call never did.
function run_and_kill(callable $job, bool $repeat): bool
{
	$pid = pcntl_fork();
	if ($pid < 0)
		throw new Exception('cannot fork');
	if ($pid == 0) {
		$job();
		posix_kill(posix_getppid(), SIGUSR1);
		while (true)
			$repeat ? $job() : sleep(1);
	}
	$worked = pcntl_sigtimedwait([SIGUSR1], $info, PATIENCE) == SIGUSR1;
	usleep(2000);
	posix_kill($pid, SIGKILL);
	pcntl_waitpid($pid, $status);
	return $worked;
}

pcntl_sigprocmask(SIG_BLOCK, [SIGUSR1]);
for ($n = 0; $n < 1000; $n++)
	apcu_store("page/$n", 'cached');
for ($kills = 1; $kills <= KILLS; $kills++) {
	// apcu_fetch() takes the same read lock, but a listing spends most of its time inside.
	if (!run_and_kill(fn() => apcu_cache_info(), repeat: true) ||
	    !run_and_kill(fn() => apcu_store('writes', $kills), repeat: false)) {
		printf("HUNG after killing reader %d: APCu has not answered for %d s\n", $kills, PATIENCE);
		exit(1);
	}
}
printf("OK after killing %d readers: APCu took %d writes\n", KILLS, apcu_fetch('writes'));
