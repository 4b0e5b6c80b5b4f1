// SPDX-License-Identifier: GPL-2.0
/* The supervisor's books: what each death may have left behind, and whether it did. */
#include <string.h>

#include "torture.h"
#include "util.h"

/* Before @actors are killed. */
void doom(struct arena *arena, unsigned int actors)
{
	for (int p = 0; p < NR_PRIMITIVES; p++)
		SET(arena->sites[SHARED].guards[p].roles, AS(DOOMED, actors));
}

/* After they have been reaped. Each plain token that they may have had is replaced. */
void bury(struct arena *arena, unsigned int actors)
{
	uint64_t all = AS(ALONE, actors) | AS(SHARING, actors) | AS(AT_STAKE, actors) |
		       AS(DOOMED, actors);
	struct site *s = &arena->sites[SHARED];

	for (int i = 0; i < NR_ACTORS; i++) {
		if (actors & 1U << i && s->errands[i] % 2)
			INC(s->errands[i]);
	}
	for (int p = 0; p < NR_PRIMITIVES; p++) {
		struct guard *g = &s->guards[p];
		uint64_t roles = CLEAR(g->roles, all) & all;
		int inside = __builtin_popcount(WHO(ALONE, roles) | WHO(SHARING, roles));
		int at_stake = __builtin_popcount(WHO(AT_STAKE, roles));

		g->deaths_at_stake += at_stake;
		g->deaths_inside += inside;
		g->holders_killed += inside;
		if (p == SEMA) {
			ADD(g->room, __builtin_popcount(WHO(AT_STAKE, roles) & ~WHO(SHARING, roles)));
			gosync_sema_release(&s->sema, at_stake);
		}
	}
}

/* These return what is wrong, or NULL. */
static const char *audit_lock(struct site *s, const struct lock_type *type)
{
	struct guard *g = &s->guards[type->primitive];
	int err = type->take(s, TRY, 0);

	if (err && err != EOWNERDEAD)
		return "a try fails, though nobody is inside";
	if (err)
		type->repair(s);
	type->release(s);
	if (g->dirty && !err)
		return "no EOWNERDEAD at the audit, though the data awaits repair";
	g->dirty = false;
	return g->repairs + !!err > g->deaths_at_stake ? "EOWNERDEAD without a death" : NULL;
}

static const char *audit_waitgroup(struct site *s)
{
	struct guard *g = &s->guards[WAITGROUP];
	int err = gosync_waitgroup_wait_until(&s->waitgroup, &(struct timespec){});

	gosync_waitgroup_consistent(&s->waitgroup);
	if (err == EOWNERDEAD)
		return g->deaths_at_stake ? NULL : "EOWNERDEAD without a death";
	if (err)
		return "the counter is not zero, though nobody is counted";
	return g->deaths_inside ? "no EOWNERDEAD after the death of a counted process" : NULL;
}

static const char *audit_tokens(struct site *s)
{
	unsigned int tokens = GOSYNC_GET(GOSYNC_SEMA_TOKENS, s->sema.word.bits);
	unsigned int room = s->guards[SEMA].room;

	/* The first audit finds a site of zeroes. */
	if (room && tokens < NR_TOKENS)
		return "a token was lost";
	return tokens > room ? "a token was made up" : NULL;
}

static void reset(struct site *s)
{
	memset(&s->onces, 0, sizeof(s->onces));
	s->sema.word.bits = NR_TOKENS * GOSYNC_ONE(GOSYNC_SEMA_TOKENS);
	for (int p = 0; p < NR_PRIMITIVES; p++) {
		struct guard *g = &s->guards[p];

		g->room = p == SEMA ? NR_TOKENS : NR_ACTORS;
		g->deaths_at_stake = 0;
		g->deaths_inside = 0;
		g->repairs = 0;
	}
}

static void complain(struct arena *arena, enum scope scope, enum primitive p, const char *wrong)
{
	if (wrong)
		torture_fail(arena, scope, p, wrong);
}

/* While every actor is parked. */
void audit(struct arena *arena)
{
	struct site *shared = &arena->sites[SHARED];

	for (const struct lock_type *type = lock_types; type < lock_types + nr_lock_types; type++) {
		if (type->repair)
			complain(arena, SHARED, type->primitive, audit_lock(shared, type));
	}
	complain(arena, SHARED, WAITGROUP, audit_waitgroup(shared));
	for (int scope = 0; scope < NR_SCOPES; scope++) {
		complain(arena, scope, SEMA, audit_tokens(&arena->sites[scope]));
		reset(&arena->sites[scope]);
	}
}
