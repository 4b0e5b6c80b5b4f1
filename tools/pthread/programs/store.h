/* SPDX-License-Identifier: GPL-2.0 */
/*
 * LMDB and TDB behind one interface, for tests and benchmarks: a table of counters,
 * which many processes use. A process has one store open, and any error ends it.
 */
#ifndef GOSYNC_PROGRAMS_STORE_H
#define GOSYNC_PROGRAMS_STORE_H

#include <stdint.h>

/**
 * struct store - a database library
 * @create: makes an empty database in the working directory, and opens it. @chains
 *	    is the size of its hash table, if it has one.
 * @attach: prepares a forked child of the creator to use it
 * @begin: takes the lock that is needed to change @key
 * @put: sets @key's counter, between @begin and @commit
 * @get: reads it there
 * @commit: releases the lock
 * @fetch: reads a counter, outside @begin and @commit
 * @verify: checks the database's structure, and that it has @keys records
 * @remove: closes the database and deletes its files
 */
struct store {
	void (*create)(unsigned int chains);
	void (*attach)(void);
	void (*begin)(uint32_t key);
	void (*put)(uint32_t key, uint64_t value);
	uint64_t (*get)(uint32_t key);
	void (*commit)(uint32_t key);
	uint64_t (*fetch)(uint32_t key);
	void (*verify)(uint32_t keys);
	void (*remove)(void);
};

extern const struct store lmdb_counters, tdb_counters;

/* Create a database with @keys counters, which are 0. */
static inline void store_fill(const struct store *store, uint32_t keys, unsigned int chains)
{
	store->create(chains);
	while (keys--) {
		store->begin(keys);
		store->put(keys, 0);
		store->commit(keys);
	}
}

#endif
