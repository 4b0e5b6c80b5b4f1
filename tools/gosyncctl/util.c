// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdarg.h>

#include "ctl.h"

/* About a century: far enough, and a deadline that far off still fits in 63 bits. */
#define MAX_SECONDS	3e9

/* Decimal, or hexadecimal after 0x. A leading zero does not make it octal. */
uint64_t parse_number(const char *what, const char *text, uint64_t min, uint64_t max)
{
	uint64_t n;
	char *end;

	errno = 0;
	n = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	if (!isdigit((unsigned char)*text) || *end || errno || n < min || n > max)
		usage_error("%s must be a number from %" PRIu64 " to %" PRIu64 ", not '%s'", what,
			    min, max, text);
	return n;
}

int64_t parse_seconds(const char *what, const char *text)
{
	char *end;
	double seconds = strtod(text, &end);

	if (end == text || *end || !(seconds >= 0))
		usage_error("%s must be a number of seconds, such as 2 or 0.5, not '%s'", what, text);
	return (seconds < MAX_SECONDS ? seconds : MAX_SECONDS) * NSEC_PER_SEC;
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
