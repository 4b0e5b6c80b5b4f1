// SPDX-License-Identifier: GPL-2.0
#include "table.h"

static void choose(struct table *t, const char *list)
{
	char *copy = format("%s", list), *rest = copy, *name;
	int i;

	while ((name = strsep(&rest, ","))) {
		for (i = 0; t->columns[i].name && strcasecmp(name, t->columns[i].name); i++)
			;
		if (!t->columns[i].name)
			usage_error("there is no column '%s'", name);
		if (t->nr_chosen == TABLE_MAX_COLUMNS)
			usage_error("too many columns");
		t->chosen[t->nr_chosen++] = i;
	}
	free(copy);
}

void table_option(struct table *t, int c)
{
	t->json |= c == 'J';
	t->raw |= c == 'r';
	t->no_headings |= c == 'n';
	if (t->json && t->raw)
		usage_error("--json and --raw exclude each other");
	if (c != 'o')
		return;
	t->nr_chosen = 0;
	if (*optarg == '+')
		choose(t, t->usual);
	choose(t, optarg + (*optarg == '+'));
}

static void start(struct table *t)
{
	size_t i;

	if (!t->nr_chosen)
		choose(t, t->usual);
	t->rows = need_memory(scols_new_table());
	scols_table_set_name(t->rows, t->name ?: "locks");
	scols_table_enable_raw(t->rows, t->raw);
	scols_table_enable_json(t->rows, t->json);
	scols_table_enable_noheadings(t->rows, t->no_headings);
	for (i = 0; i < t->nr_chosen; i++) {
		const struct column *c = &t->columns[t->chosen[i]];
		int flags = c->json_type == SCOLS_JSON_NUMBER ? SCOLS_FL_RIGHT : 0;

		scols_column_set_json_type(need_memory(scols_table_new_column(t->rows, c->name, 0, flags)),
					   c->json_type);
	}
}

void table_add(struct table *t, const void *row)
{
	struct libscols_line *line;
	size_t i;

	if (!t->rows)
		start(t);
	line = need_memory(scols_table_new_line(t->rows, NULL));
	for (i = 0; i < t->nr_chosen; i++) {
		char *text = t->cell(row, t->chosen[i]);

		if (text && t->json) {
			scols_line_refer_data(line, i, as_utf8(text));
			free(text);
		} else {
			scols_line_refer_data(line, i, text);
		}
	}
}

void table_print(struct table *t)
{
	if (!t->rows && !t->json)
		return;
	if (!t->rows)
		start(t);
	if (scols_print_table(t->rows))
		errx(EX_IOERR, "cannot print the table");
	scols_unref_table(t->rows);
	t->rows = NULL;
}
