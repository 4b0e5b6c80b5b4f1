/* SPDX-License-Identifier: GPL-2.0 */
/* The library's mutex, built again so that it counts what would hurt on a large machine. */
#ifndef GOSYNC_BENCH_COUNTING_H
#define GOSYNC_BENCH_COUNTING_H

struct bench_task;

void bench_count_into(struct bench_task *t);
void bench_counting_lock(void *l);
void bench_counting_unlock(void *l);

#endif
