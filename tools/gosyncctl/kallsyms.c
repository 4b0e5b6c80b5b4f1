// SPDX-License-Identifier: GPL-2.0
/* libdw wants a vmlinux to name the kernel's functions, and few machines have one. */
#include "profile.h"

struct symbol {
	uint64_t address;
	char *name;
};

static struct symbol *symbols;
static size_t nr_symbols;

static int by_address(const void *a, const void *b)
{
	return ORDER(((const struct symbol *)a)->address, ((const struct symbol *)b)->address);
}

/* A line is "ADDRESS TYPE NAME", and then perhaps a tab and the module. */
static void add_symbol(char *line)
{
	uint64_t address = strtoull(line, &line, 16);

	if (!address || strlen(line) < 4 || !strchr("tTwW", line[1]))
		return;
	line += 3;
	symbols = grow(symbols, nr_symbols, sizeof(*symbols));
	symbols[nr_symbols++] = (struct symbol){
		address, need_memory(strndup(line, strcspn(line, "\t\n")))
	};
}

void kallsyms_load(void)
{
	FILE *file = fopen("/proc/kallsyms", "re");
	char *line = NULL;
	size_t size;

	while (file && getline(&line, &size, file) > 0)
		add_symbol(line);
	if (file)
		fclose(file);
	free(line);
	if (nr_symbols)
		qsort(symbols, nr_symbols, sizeof(*symbols), by_address);
	else
		warnx("kernel functions will have no names: /proc/kallsyms is missing or hides them");
}

static int covers(const void *address, const void *element)
{
	const struct symbol *s = element;
	uint64_t at = *(const uint64_t *)address;

	return at < s->address ? -1 : s + 1 < symbols + nr_symbols && at >= s[1].address;
}

const char *kallsyms_name(uint64_t address)
{
	const struct symbol *s = NULL;

	if (nr_symbols)
		s = bsearch(&address, symbols, nr_symbols, sizeof(*symbols), covers);
	return s ? s->name : "[kernel]";
}
