// SPDX-License-Identifier: GPL-2.0
/*
 * A library that apcu.php loads. It forks PHP's workers, and counts and times their
 * operations just as it does those of the workloads in C.
 */
#include "worker.h"

static void (*php_function)(__u32 task, __u32 writes, __u32 n);

static void call_php(struct bench_task *t, __u32 n)
{
	php_function(t->index, t->run->shape.writes, n);
}

static void php_task(struct bench_task *t)
{
	repeat(t, call_php);
}

static void php_attach(void)
{
	warm_up(call_php);
}

const struct bench_lock bench_locks[] = {
	{ "apcu", php_task, .attach = php_attach, .begin = prepare_warm_up },
	{}
};

/* @operate does @n operations, of which @writes in 1024 write. Returns an exit status. */
int serve_php(void (*operate)(__u32 task, __u32 writes, __u32 n))
{
	php_function = operate;
	return serve_cell();
}
