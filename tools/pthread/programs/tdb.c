// SPDX-License-Identifier: GPL-2.0
/* Counters in TDB, opened as Samba does: with a robust mutex for each hash chain. */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>
#include <tdb.h>
#include <unistd.h>

#include "store.h"

#define FILE_NAME	"counters.tdb"
#define DATA(object)	((TDB_DATA) { (void *)&(object), sizeof(object) })
#define MUST(call)	must(#call, call)

static struct tdb_context *db;

static void must(const char *call, int error)
{
	if (error)
		errx(1, "%s: %s", call, tdb_errorstr(db));
}

static void create(unsigned int chains)
{
	if (!tdb_runtime_check_for_robust_mutexes())
		errx(1, "TDB finds that robust mutexes do not work");
	db = tdb_open(FILE_NAME, chains, TDB_MUTEX_LOCKING | TDB_CLEAR_IF_FIRST | TDB_INCOMPATIBLE_HASH,
		      O_RDWR | O_CREAT, 0600);
	if (!db)
		err(1, "%s", FILE_NAME);
}

static void attach(void)
{
	if (tdb_reopen(db))
		err(1, "tdb_reopen");
}

static void begin(uint32_t key)
{
	MUST(tdb_chainlock(db, DATA(key)));
}

static void commit(uint32_t key)
{
	MUST(tdb_chainunlock(db, DATA(key)));
}

static void put(uint32_t key, uint64_t value)
{
	MUST(tdb_store(db, DATA(key), DATA(value), TDB_REPLACE));
}

/* It locks the chain, unless the caller has. */
static uint64_t fetch(uint32_t key)
{
	TDB_DATA found = tdb_fetch(db, DATA(key));
	uint64_t value;

	must("tdb_fetch", found.dsize != sizeof(value));
	memcpy(&value, found.dptr, sizeof(value));
	free(found.dptr);
	return value;
}

static void verify(uint32_t keys)
{
	int found = tdb_traverse_read(db, NULL, NULL);

	if (found != (int)keys)
		errx(1, "found %d of %u records", found, keys);
	MUST(tdb_check(db, NULL, NULL));
}

static void close_and_unlink(void)
{
	tdb_close(db);
	unlink(FILE_NAME);
}

const struct store tdb_counters = {
	.create = create,
	.attach = attach,
	.begin = begin,
	.put = put,
	.get = fetch,
	.commit = commit,
	.fetch = fetch,
	.verify = verify,
	.remove = close_and_unlink,
};
