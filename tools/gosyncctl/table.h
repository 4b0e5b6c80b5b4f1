/* SPDX-License-Identifier: GPL-2.0 */
/* Tables and JSON, with util-linux's options. */
#ifndef GOSYNCCTL_TABLE_H
#define GOSYNCCTL_TABLE_H

#include <libsmartcols/libsmartcols.h>

#include "ctl.h"

#define TABLE_LETTERS	"o:Jrn"
#define TABLE_OPTIONS					\
	{ "output", required_argument, NULL, 'o' },	\
	{ "json", no_argument, NULL, 'J' },		\
	{ "raw", no_argument, NULL, 'r' },		\
	{ "noheadings", no_argument, NULL, 'n' }
#define TABLE_HELP(columns)								\
	"  -o, --output LIST       these columns; +LIST adds to the usual ones\n"	\
	columns										\
	"  -J, --json              write JSON\n"					\
	"  -r, --raw               do not align the columns\n"				\
	"  -n, --noheadings        leave out the heading\n"

#define TABLE_MAX_COLUMNS	32

struct column {
	const char *name;
	int json_type;
};

/**
 * struct table - set the first three fields, pass the options, then add rows and print
 * @columns: all that there are, up to one with no name
 * @usual: the names of those shown by default, with commas
 * @cell: the text of column @i of a row, to be freed, or NULL
 * @name: of the array in JSON; "locks" if it is left NULL
 */
struct table {
	const struct column *columns;
	const char *usual;
	char *(*cell)(const void *row, int i);
	const char *name;
	/* private: */
	bool json, raw, no_headings;
	int chosen[TABLE_MAX_COLUMNS];
	size_t nr_chosen;
	struct libscols_table *rows;
};

/* Takes what next_option() returned, and ignores what is not for it. */
void table_option(struct table *t, int c);
void table_add(struct table *t, const void *row);
/* Leaves the table empty. */
void table_print(struct table *t);

#endif
