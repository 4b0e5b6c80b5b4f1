// SPDX-License-Identifier: GPL-2.0
/* The commands list and show, which have one row for each holder and each waiter. */
#include <limits.h>
#include <stddef.h>

#include "channel.h"
#include "lockfile.h"
#include "proc.h"
#include "snapshot.h"
#include "table.h"

enum {
	COL_LOCK, COL_TYPE, COL_STATE, COL_VALUE, COL_MODE, COL_DIED, COL_WAITERS, COL_OFFSET,
	COL_FILE, COL_ROLE, COL_PID, COL_TID, COL_COMMAND, COL_HOLDS, COL_WAIT, COL_DEADLOCK,
	COL_NOTE, COL_LENGTH, COL_CAPACITY,
};

static const struct column columns[] = {
	[COL_LOCK] = { "LOCK", SCOLS_JSON_STRING },
	[COL_TYPE] = { "TYPE", SCOLS_JSON_STRING },
	[COL_STATE] = { "STATE", SCOLS_JSON_STRING },
	[COL_VALUE] = { "VALUE", SCOLS_JSON_NUMBER },
	[COL_MODE] = { "MODE", SCOLS_JSON_STRING },
	[COL_DIED] = { "DIED", SCOLS_JSON_BOOLEAN },
	[COL_WAITERS] = { "WAITERS", SCOLS_JSON_NUMBER },
	[COL_OFFSET] = { "OFFSET", SCOLS_JSON_NUMBER },
	[COL_FILE] = { "FILE", SCOLS_JSON_STRING },
	[COL_ROLE] = { "ROLE", SCOLS_JSON_STRING },
	[COL_PID] = { "PID", SCOLS_JSON_NUMBER },
	[COL_TID] = { "TID", SCOLS_JSON_NUMBER },
	[COL_COMMAND] = { "COMMAND", SCOLS_JSON_STRING },
	[COL_HOLDS] = { "HOLDS", SCOLS_JSON_NUMBER },
	[COL_WAIT] = { "WAIT", SCOLS_JSON_NUMBER },
	[COL_DEADLOCK] = { "DEADLOCK", SCOLS_JSON_BOOLEAN },
	[COL_NOTE] = { "NOTE", SCOLS_JSON_STRING },
	[COL_LENGTH] = { "LENGTH", SCOLS_JSON_NUMBER },
	[COL_CAPACITY] = { "CAPACITY", SCOLS_JSON_NUMBER },
	{}
};

#define COLUMNS_HELP								\
	"                          (LOCK TYPE STATE VALUE MODE DIED WAITERS OFFSET FILE\n"	\
	"                          ROLE PID TID COMMAND HOLDS WAIT DEADLOCK NOTE\n"	\
	"                          LENGTH CAPACITY)\n"

struct row {
	const struct lock *lock;
	const struct party *party;	/* NULL if the lock has none */
	const char *state;
	bool died;
	uint64_t value;
};

/* The word alone does not know of a death that nobody has come upon yet. */
static struct row decode(const struct lock *l)
{
	uint64_t word = l->info->word, live = 0;
	struct row row = { .lock = l, .died = word & GOSYNC_DIED };
	const struct party *p;
	bool locked = false;

	for_each_party(p, l) {
		bool dead = p->info->flags & GOSYNC_INFO_DEAD;
		bool reads = p->info->type == GOSYNC_TYPE_READER;

		if (is_waiter(p))
			break;
		row.died |= dead && !reads;
		locked |= !dead && !reads;
		live += dead ? 0 : p->info->count;
	}

	if (l->info->type == GOSYNC_TYPE_CHAN) {
		row.died = false;
		row.value = l->info->count;
		row.state = l->info->flags & GOSYNC_INFO_CLOSED ? "closed" : "open";
	} else if (l->info->type == GOSYNC_TYPE_SEMA) {
		row.died = false;
		row.value = GOSYNC_GET(GOSYNC_SEMA_TOKENS, word);
		row.value -= live < row.value ? live : row.value;
		row.state = row.value ? "free" : "empty";
	} else if (l->info->type == GOSYNC_TYPE_WAITGROUP) {
		row.died |= GOSYNC_GET(GOSYNC_WAITGROUP_CLAIMS, word) > live;
		row.value = GOSYNC_GET(GOSYNC_WAITGROUP_COUNT, word) + live;
		row.state = row.value ? "busy" : "done";
	} else if (l->info->type == GOSYNC_TYPE_ONCE && word & GOSYNC_ONCE_DONE) {
		row.state = "done";
	} else if (l->info->type != GOSYNC_TYPE_COND) {
		row.value = live;
		row.state = locked ? "locked" : live ? "read" : "free";
	}
	if (l->info->flags & GOSYNC_INFO_UNREAD)
		row.state = "unknown";
	return row;
}

static char *yes_or_no(bool yes)
{
	return format("%s", yes ? "yes" : "no");
}

static char *number(unsigned long long n)
{
	return format("%llu", n);
}

static const char *role(const struct party *p)
{
	if (p->info->type == GOSYNC_TYPE_READER)
		return is_waiter(p) ? "waits-read" : "reads";
	if (p->info->type == GOSYNC_TYPE_RECEIVER)
		return is_waiter(p) ? "waits-recv" : "takes";
	if (p->info->type == GOSYNC_TYPE_SENDER)
		return is_waiter(p) ? "waits-send" : "reserves";
	if (is_waiter(p))
		return "waits";
	if (p->info->type == GOSYNC_TYPE_SEMA)
		return "borrows";
	return p->info->type == GOSYNC_TYPE_WAITGROUP ? "claims" : "holds";
}

static const char *command(const struct gosync_info *task)
{
	if (task->flags & GOSYNC_INFO_DEAD)
		return "[dead]";
	if (task->flags & GOSYNC_INFO_KERNEL)
		return "[kernel]";
	return task->pid ? task->name : "[hidden]";
}

static char *note(const struct party *p)
{
	const char *text = NULL;

	if (p->waits_for_itself)
		text = "self";
	else if (p->info->flags & (GOSYNC_INFO_SELECT | GOSYNC_INFO_POLL))
		text = p->info->flags & GOSYNC_INFO_SELECT ? "select" : "poll";
	else if (p->info->type == GOSYNC_TYPE_REPAIR)
		text = "holder-died";
	else if (!is_waiter(p) && p->info->pid)
		text = why_halted(p->info->pid);
	return text ? format("%s", text) : NULL;
}

static char *party_cell(const struct party *p, int column)
{
	switch (column) {
	case COL_ROLE:
		return format("%s", role(p));
	case COL_PID:
		return p->info->pid ? number(p->info->pid) : NULL;
	case COL_TID:
		return p->info->tid ? number(p->info->tid) : NULL;
	case COL_COMMAND:
		return format("%s", command(p->info));
	case COL_HOLDS:
		return is_waiter(p) ? NULL : number(p->info->count);
	case COL_WAIT:
		return is_waiter(p) ? format("%llu.%03llu", p->info->waited_ns / NSEC_PER_SEC,
					     p->info->waited_ns / NSEC_PER_MSEC % 1000) : NULL;
	case COL_NOTE:
		return note(p);
	default:
		return yes_or_no(p->deadlocked);
	}
}

static char *cell(const void *data, int column)
{
	const struct row *row = data;
	const struct gosync_info *lock = row->lock->info;
	bool channel = lock->type == GOSYNC_TYPE_CHAN, sized = channel && lock->word;

	switch (column) {
	case COL_LOCK:
		return format("%016llx", lock->id);
	case COL_TYPE:
		return format("%s", type_name(lock->type));
	case COL_STATE:
		return row->state ? format("%s", row->state) : NULL;
	case COL_VALUE:
		return number(row->value);
	case COL_MODE:
		if (lock->type == GOSYNC_TYPE_SEMA && lock->word & GOSYNC_SEMA_LENT)
			return format("lent");
		return format("%s", !channel && lock->word & GOSYNC_STARVING ? "starving" : "normal");
	case COL_DIED:
		return yes_or_no(row->died);
	case COL_WAITERS:
		return number(row->lock->nr_waiters);
	case COL_OFFSET:
		return lock->flags & GOSYNC_INFO_KERNEL ? NULL : number(lock->offset);
	case COL_LENGTH:
		return sized ? number(lock->count) : NULL;
	case COL_CAPACITY:
		return sized ? number(GOSYNC_GET(GOSYNC_CONFIG_CAPACITY, lock->word)) : NULL;
	case COL_FILE:
		return format("%s", lock_file(lock));
	default:
		return row->party ? party_cell(row->party, column) : NULL;
	}
}

/* Unless the user has chosen the columns, a channel brings two more. */
static void add_channel_columns(struct table *t, const struct snapshot *s)
{
	const struct lock *l;

	for_each_lock(l, s) {
		if (l->info->type == GOSYNC_TYPE_CHAN) {
			t->usual = format("%s,LENGTH,CAPACITY", t->usual);
			return;
		}
	}
}

static void add_lock(struct table *t, const struct lock *l)
{
	struct row row = decode(l);

	if (!l->nr_parties)
		table_add(t, &row);
	for_each_party(row.party, l)
		table_add(t, &row);
}

static int list(int argc, char **argv)
{
	static const struct option options[] = {
		{ "pid", required_argument, NULL, 'p' }, TABLE_OPTIONS, HELP_OPTION, {}
	};
	struct table t = { columns, "TYPE,MODE,ROLE,PID,COMMAND,WAIT,DEADLOCK,OFFSET,FILE,NOTE", cell };
	struct snapshot s;
	struct lock *l;
	pid_t pid = 0;
	int c;

	while ((c = next_option(argc, argv, "p:h" TABLE_LETTERS, options)) != -1) {
		if (c == 'p')
			pid = parse_number("the PID", optarg, 1, INT_MAX);
		table_option(&t, c);
	}
	no_more_arguments(argc, argv);
	need_process(pid);

	snapshot_take(&s, NULL, 0);
	mark_deadlocks(&s);
	add_channel_columns(&t, &s);
	for_each_lock(l, &s) {
		if (l->nr_waiters && lock_involves(l, pid))
			add_lock(&t, l);
	}
	table_print(&t);
	snapshot_free(&s);
	return 0;
}

/* @type and @offset are the options' arguments, or NULL. */
static void take_from_file(struct snapshot *s, const char *path, const char *type, const char *offset)
{
	uint64_t at = offset ? parse_size("the offset", offset) : 0;
	unsigned int what = type ? parse_type(type) : GOSYNC_TYPE_RWMUTEX;
	size_t size = sizeof(struct gosync_word);
	struct gosync_chan *chan = NULL;
	int fd;

	if (at % size)
		usage_error("the offset must be a multiple of %zu", size);
	fd = open_regular(path, 0);
	if (is_lockfile(fd, path)) {
		size_t there = what == GOSYNC_TYPE_SEMA ? SLOTS_OFFSET : offsetof(struct lockfile, lock);

		at = offset ? at : there;
		if ((what != GOSYNC_TYPE_RWMUTEX && what != GOSYNC_TYPE_SEMA) || at != there)
			errx(EX_NOINPUT,
			     "%s is from 'gosyncctl lock': it has one rwmutex at offset %zu, and a sema at %zu",
			     path, offsetof(struct lockfile, lock), SLOTS_OFFSET);
	} else if (!offset && (!type || what == GOSYNC_TYPE_CHAN) && !open_channel(path, 0, 0, &chan)) {
		what = GOSYNC_TYPE_CHAN;
	} else if (!type) {
		errx(EX_NOINPUT,
		     "%s is not from 'gosyncctl lock', nor a whole channel: give the --type of its lock", path);
	} else if (what == GOSYNC_TYPE_CHAN) {
		size = channel_size(map_object(fd, path, at, sizeof(*chan)), path);
	}
	if (what == GOSYNC_TYPE_RWMUTEX)
		size = sizeof(struct gosync_rwmutex);
	else if (what == TYPE_SMALL_RWMUTEX)
		size = sizeof(struct gosync_small_rwmutex);
	snapshot_take(s, chan ?: map_object(fd, path, at, size), what);
	close(fd);
}

static int show(int argc, char **argv)
{
	static const struct option options[] = {
		{ "type", required_argument, NULL, 't' }, { "offset", required_argument, NULL, 'O' },
		TABLE_OPTIONS, HELP_OPTION, {}
	};
	struct table t = { columns, "TYPE,STATE,VALUE,MODE,DIED,ROLE,PID,COMMAND,WAIT,NOTE", cell };
	const char *type = NULL, *offset = NULL, *path;
	struct snapshot s;
	int c;

	while ((c = next_option(argc, argv, "t:h" TABLE_LETTERS, options)) != -1) {
		if (c == 't')
			type = optarg;
		else if (c == 'O')
			offset = optarg;
		table_option(&t, c);
	}
	path = argv[optind++];
	if (!path)
		usage_error("which file?");
	no_more_arguments(argc, argv);

	take_from_file(&s, path, type, offset);
	mark_deadlocks(&s);
	add_channel_columns(&t, &s);
	add_lock(&t, s.locks);
	table_print(&t);
	snapshot_free(&s);
	return 0;
}

const struct command list_command = {
	.name = "list",
	.summary = "list the locks that have waiters: who holds, who waits",
	.help = "[OPTION]...\n\n"
		"  -p, --pid PID           only locks that PID holds or waits for\n"
		TABLE_HELP(COLUMNS_HELP),
	.run = list,
};

const struct command show_command = {
	.name = "show",
	.summary = "decode one lock in a file",
	.help = "[OPTION]... FILE\n\n"
		"  -t, --type TYPE         mutex, rwmutex, small-rwmutex, cond, waitgroup, once, sema or chan\n"
		"      --offset SIZE       where it is in FILE (default 0)\n"
		TABLE_HELP(COLUMNS_HELP),
	.run = show,
};
