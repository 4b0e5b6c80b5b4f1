// SPDX-License-Identifier: GPL-2.0
/*
 * Counters in LMDB. It has two robust mutexes: one is held throughout a write
 * transaction, and the other while a reader takes a place in the table of readers.
 */
#include <err.h>
#include <lmdb.h>
#include <string.h>
#include <unistd.h>

#include "store.h"

#define FILE_NAME	"counters.mdb"
#define VAL(object)	(&(MDB_val) { sizeof(object), &(object) })
#define MUST(call)	must(#call, call)

static MDB_env *env;
static MDB_txn *writing;
static MDB_dbi dbi;

static void must(const char *call, int error)
{
	if (error)
		errx(1, "%s: %s", call, mdb_strerror(error));
}

/* With MDB_NOTLS, as bindings for other languages use it, each read takes a new place. */
static void lmdb_attach(void)
{
	MDB_txn *txn;

	MUST(mdb_env_create(&env));
	MUST(mdb_env_set_maxreaders(env, 4096));
	MUST(mdb_env_open(env, FILE_NAME, MDB_NOSUBDIR | MDB_NOSYNC | MDB_NOTLS | MDB_WRITEMAP, 0600));
	/* Not as a reader: while one of those is preempted, writers reuse no page and fill the map. */
	MUST(mdb_txn_begin(env, NULL, 0, &txn));
	MUST(mdb_dbi_open(txn, NULL, 0, &dbi));
	MUST(mdb_txn_commit(txn));
}

static void lmdb_begin(uint32_t key)
{
	MUST(mdb_txn_begin(env, NULL, 0, &writing));
}

static void lmdb_commit(uint32_t key)
{
	MUST(mdb_txn_commit(writing));
}

static void lmdb_create(unsigned int chains)
{
	lmdb_attach();
}

static void lmdb_put(uint32_t key, uint64_t value)
{
	MUST(mdb_put(writing, dbi, VAL(key), VAL(value), 0));
}

static uint64_t read_in(MDB_txn *txn, uint32_t key)
{
	uint64_t value;
	MDB_val found;

	MUST(mdb_get(txn, dbi, VAL(key), &found));
	memcpy(&value, found.mv_data, sizeof(value));
	return value;
}

static uint64_t lmdb_get(uint32_t key)
{
	return read_in(writing, key);
}

static uint64_t lmdb_fetch(uint32_t key)
{
	uint64_t value;
	MDB_txn *txn;

	MUST(mdb_txn_begin(env, NULL, MDB_RDONLY, &txn));
	value = read_in(txn, key);
	mdb_txn_abort(txn);
	return value;
}

static void lmdb_verify(uint32_t keys)
{
	MDB_cursor *cursor;
	MDB_val key, value;
	uint32_t found = 0;
	int error;

	lmdb_begin(0);
	MUST(mdb_cursor_open(writing, dbi, &cursor));
	while (!(error = mdb_cursor_get(cursor, &key, &value, MDB_NEXT)))
		found++;
	if (error != MDB_NOTFOUND || found != keys)
		errx(1, "after %u of %u records: %s", found, keys, mdb_strerror(error));
	mdb_txn_abort(writing);
}

static void lmdb_remove(void)
{
	mdb_env_close(env);
	unlink(FILE_NAME);
	unlink(FILE_NAME "-lock");
}

const struct store lmdb_counters = {
	.create = lmdb_create,
	.attach = lmdb_attach,
	.begin = lmdb_begin,
	.put = lmdb_put,
	.get = lmdb_get,
	.commit = lmdb_commit,
	.fetch = lmdb_fetch,
	.verify = lmdb_verify,
	.remove = lmdb_remove,
};
