// SPDX-License-Identifier: GPL-2.0
/*
 * For arm64, linked with gosyncctl's stack.c: make a sample of this program's own
 * stack, whose return addresses are signed, and print the functions found in it.
 */
#include <linux/perf_event.h>
#include <ucontext.h>

#include "profile.h"

#define FUNCTION	static __attribute__((__noipa__))

static const char *stack_top;

void usage_error(const char *format, ...)
{
	abort();
}

const char *kallsyms_name(uint64_t address)
{
	abort();
}

uint64_t pprof_frame(const char *function, const char *file, int line)
{
	puts(function);
	return 1;
}

FUNCTION void inner(void)
{
	const uint64_t *frame = __builtin_frame_address(0);
	uint64_t regs[33], chain[2] = { PERF_CONTEXT_USER }, frames[MAX_FRAMES];
	struct sample s = { .pid = getpid(), .chain = chain, .chain_length = 2, .regs = regs };
	ucontext_t context;

	if (getcontext(&context))
		err(1, "getcontext");
	/* One signature in 128 is zero. */
	if (frame[1] >> 48)
		puts("[signed]");
	memcpy(regs, context.uc_mcontext.regs, sizeof(context.uc_mcontext.regs));
	regs[31] = context.uc_mcontext.sp;
	regs[32] = context.uc_mcontext.regs[30];
	chain[1] = regs[32];
	s.stack = (const char *)regs[31];
	s.stack_size = stack_top - s.stack;
	stack_of(&s, frames);
}

FUNCTION void outer(void)
{
	inner();
}

int main(int argc, char **argv)
{
	stack_top = (const char *)argv;
	outer();
	return 0;
}
