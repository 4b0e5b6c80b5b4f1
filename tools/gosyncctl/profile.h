/* SPDX-License-Identifier: GPL-2.0 */
/* The three stages of a profile: samples, their stacks, and the file. */
#ifndef GOSYNCCTL_PROFILE_H
#define GOSYNCCTL_PROFILE_H

#include <sys/types.h>

#include "ctl.h"

#define MAX_FRAMES	256

/**
 * struct sample - one event of a tracepoint; its pointers are good during the callback
 * @pid: of the task that caused it
 * @type: GOSYNC_TYPE_*
 * @delay_ns: the event's
 * @chain: the kernel's own walk of the stack, with perf's context markers
 * @chain_length: in entries
 * @regs: those of unwind_regs_mask, or NULL if the task is no 64-bit process
 * @stack: the top of the user stack
 * @stack_size: in bytes
 */
struct sample {
	pid_t pid;
	uint32_t type;
	int64_t delay_ns;
	const uint64_t *chain;
	uint64_t chain_length;
	const uint64_t *regs;
	const char *stack;
	uint64_t stack_size;
};

/* sampler.c. It starts at once, and takes one event in @rate. A stop returns how many it lost. */
void sampler_open(const char *event, unsigned int rate);
void sampler_read(int timeout_ms, void (*take)(const struct sample *s, void *arg), void *arg);
uint64_t sampler_stop(void);

/* stack.c. The ids of a sample's frames, the innermost first; returns how many. */
extern const uint64_t unwind_regs_mask;
size_t stack_of(const struct sample *s, uint64_t frames[MAX_FRAMES]);
const char *command_of(pid_t pid);

/* kallsyms.c */
void kallsyms_load(void);
const char *kallsyms_name(uint64_t address);

/* pprof.c */
uint64_t pprof_frame(const char *function, const char *file, int line);
void pprof_add(const uint64_t *frames, size_t nr_frames, const char *command, const char *type,
	       int64_t events, int64_t delay_ns);
void pprof_write(int fd, const char *path, const char *prune, int64_t duration_ns, unsigned int rate);

#endif
