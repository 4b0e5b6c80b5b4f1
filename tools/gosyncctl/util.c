// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <iconv.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdarg.h>

#include "ctl.h"

struct unit {
	const char *name;
	uint64_t factor;
};

/* Decimal, or hexadecimal after 0x. A leading zero does not make it octal. */
static bool read_number(const char *text, uint64_t *n, char **end)
{
	errno = 0;
	*n = strtoull(text, end, strncasecmp(text, "0x", 2) ? 10 : 16);
	return isdigit((unsigned char)*text) && !errno;
}

uint64_t parse_number(const char *what, const char *text, uint64_t min, uint64_t max)
{
	uint64_t n;
	char *end;

	if (!read_number(text, &n, &end) || *end || n < min || n > max)
		usage_error("%s must be a number from %" PRIu64 " to %" PRIu64 ", not '%s'", what,
			    min, max, text);
	return n;
}

/* The suffixes mean what they do in util-linux. */
uint64_t parse_size(const char *what, const char *text)
{
	static const struct unit units[] = {
		{ "", 1 },
		{ "K", 1ULL << 10 }, { "KiB", 1ULL << 10 }, { "KB", 1000 },
		{ "M", 1ULL << 20 }, { "MiB", 1ULL << 20 }, { "MB", 1000000 },
		{ "G", 1ULL << 30 }, { "GiB", 1ULL << 30 }, { "GB", 1000000000 },
		{ "T", 1ULL << 40 }, { "TiB", 1ULL << 40 }, { "TB", 1000000000000 },
	};
	uint64_t n;
	char *end;
	bool valid = read_number(text, &n, &end);
	size_t i;

	for (i = 0; valid && i < ARRAY_SIZE(units); i++) {
		if (!strcasecmp(end, units[i].name) && n <= INT64_MAX / units[i].factor)
			return n * units[i].factor;
	}
	usage_error("%s must be a size below 2^63, such as 64, 0x40 or 4K, not '%s'", what, text);
}

/* The ns in the unit of time at *@text, which it steps over; or 0 if there is none. */
static uint64_t read_time_unit(char **text)
{
	static const struct unit units[] = {
		{ "ns", 1 }, { "us", 1000 }, { "ms", NSEC_PER_MSEC }, { "s", NSEC_PER_SEC },
		{ "m", 60 * NSEC_PER_SEC }, { "h", 3600 * NSEC_PER_SEC },
		{ "d", 86400 * NSEC_PER_SEC },
	};
	size_t i;

	for (i = 0; i < ARRAY_SIZE(units); i++) {
		if (!strncmp(*text, units[i].name, strlen(units[i].name))) {
			*text += strlen(units[i].name);
			return units[i].factor;
		}
	}
	return 0;
}

/* A number of seconds, or a series of numbers that each have a unit. */
int64_t parse_duration(const char *what, const char *text)
{
	const char *at = text;
	double ns = 0;

	do {
		char *end;
		double n = strtod(at, &end);
		bool valid = end != at && n >= 0;
		uint64_t unit = at == text && !*end ? NSEC_PER_SEC : read_time_unit(&end);

		if (!valid || !unit)
			usage_error("%s must be a time, such as 2, 0.5, 500ms or 1m30s, not '%s'",
				    what, text);
		ns += n * unit;
		at = end;
	} while (*at);
	return ns < MAX_DURATION ? ns : MAX_DURATION;
}

int64_t clock_ns(clockid_t clock)
{
	struct timespec ts;

	clock_gettime(clock, &ts);
	return ts.tv_sec * NSEC_PER_SEC + ts.tv_nsec;
}

struct timespec to_timespec(int64_t ns)
{
	return (struct timespec){ .tv_sec = ns / NSEC_PER_SEC, .tv_nsec = ns % NSEC_PER_SEC };
}

void *need_memory(void *allocated)
{
	if (!allocated)
		errx(EX_OSERR, "out of memory");
	return allocated;
}

void *zalloc(size_t n, size_t size)
{
	return need_memory(calloc(n ?: 1, size));
}

void *grow(void *array, size_t n, size_t size)
{
	return n & (n - 1) ? array : need_memory(reallocarray(array, n ? 2 * n : 1, size));
}

char *format(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	return need_memory(text);
}

char *own_directory(void)
{
	char *self = realpath("/proc/self/exe", NULL);

	if (!self)
		err(EX_OSERR, "cannot tell where gosyncctl is installed: /proc/self/exe");
	return dirname(self);
}

/* JSON and protobuf have to be UTF-8, and names need not be: other bytes become \xNN. */
char *as_utf8(const char *text)
{
	static iconv_t check;
	size_t left = strlen(text), room = 4 * left;
	char *valid = zalloc(room + 1, 1), *in = (char *)text, *out = valid;

	if (!check)
		check = iconv_open("UTF-8", "UTF-8");
	if (check == (iconv_t)-1)
		err(EX_OSERR, "cannot check for UTF-8");
	while (iconv(check, &in, &left, &out, &room) == (size_t)-1) {
		out += sprintf(out, "\\x%02x", (unsigned char)*in++);
		room -= 4;
		left--;
	}
	return valid;
}

char *line_after(const char *path, const char *prefix)
{
	size_t size, length = strlen(prefix);
	char *line = NULL, *rest = NULL;
	FILE *file = fopen(path, "re");

	if (!file)
		return NULL;
	while (getline(&line, &size, file) > 0) {
		if (strncmp(line, prefix, length))
			continue;
		free(rest);
		rest = format("%.*s", (int)strcspn(line + length, "\n"), line + length);
	}
	free(line);
	fclose(file);
	return rest;
}
