/* SPDX-License-Identifier: GPL-2.0 */
/* The module's parameters. A fixture saves them, and restores them in a parent teardown. */
#ifndef GOSYNC_ROBUST_TUNING_H
#define GOSYNC_ROBUST_TUNING_H

#include "actor.h"

#define PARAMETERS	"/sys/module/gosync/parameters/"

struct tuning {
	unsigned int lapse_us, tick_ms, max_per_user;
};

static inline unsigned int read_number(const char *path)
{
	FILE *file = fopen(path, "r");
	unsigned int value;

	CHECK(file && fscanf(file, "%u", &value) == 1);
	fclose(file);
	return value;
}

static inline void save_tuning(struct tuning *saved)
{
	saved->lapse_us = read_number(PARAMETERS "lapse_us");
	saved->tick_ms = read_number(PARAMETERS "tick_ms");
	saved->max_per_user = read_number(PARAMETERS "max_per_user");
}

static inline void restore_tuning(const struct tuning *saved)
{
	write_file(PARAMETERS "lapse_us", "%u", saved->lapse_us);
	write_file(PARAMETERS "tick_ms", "%u", saved->tick_ms);
	write_file(PARAMETERS "max_per_user", "%u", saved->max_per_user);
}

/* No waiter is passed over, however slow it is. */
static inline void stop_lapses(void)
{
	write_file(PARAMETERS "lapse_us", "%u", 3600 * 1000 * 1000U);
}

/* A wake-up that is lost stays lost. */
static inline void stop_tick(void)
{
	write_file(PARAMETERS "tick_ms", "%u", 3600 * 1000U);
}

#endif
