/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GOSYNC_STEP_H
#define GOSYNC_STEP_H

#include "util.h"

struct side;

/* A victim's calls, and what the others do meanwhile. The tracer is also all those others. */
struct scenario {
	const char *name;
	const struct side *side;
	void (*victim)(const struct side *side);
	const struct side *rival;	/* held from the start, until the victim sleeps */
	const struct side *waiter;	/* waited for, behind the victim */
	unsigned int flags;
};

#define NEVER_HOLDS	0x1	/* at no instruction does the victim hold anything */
#define AFTER_DEATH	0x2	/* the object starts out with the mark of a death */
#define NOT_ENROLLED	0x4	/* this is the victim's first call */
#define SIGNALLED	0x8	/* the victim sleeps on the Cond, until the tracer signals */

extern const struct scenario scenarios[];
extern const unsigned int nr_scenarios;

/* step.c: a victim is traced from the one to the other. */
void trace_begin(void);
void trace_end(void);

/* step_play.c or step_chan.c, in the order of a trial. */
void set_stage(const struct scenario *s);
void play_victim(void);
void victim_has_begun(void);
bool victim_sleeps(void);
void wake_victim(void);
bool victim_holds(void);
void judge_death(void);
void judge_stop(void);
void judge_end(void);

#endif
