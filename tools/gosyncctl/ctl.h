/* SPDX-License-Identifier: GPL-2.0 */
/* What all of gosyncctl's commands share. A function that cannot do its job ends the program. */
#ifndef GOSYNCCTL_CTL_H
#define GOSYNCCTL_CTL_H

#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>
#include <time.h>
#include <unistd.h>

#define ARRAY_SIZE(a)	(sizeof(a) / sizeof((a)[0]))
#define ORDER(a, b)	(((a) > (b)) - ((a) < (b)))
#define NSEC_PER_MSEC	1000000LL
#define NSEC_PER_SEC	1000000000LL
/* 31 years: a deadline that far off still fits in a 32-bit time_t. */
#define MAX_DURATION	(1000000000 * NSEC_PER_SEC)

#define __printf(f, a)	__attribute__((__format__(__printf__, f, a)))
#define __noreturn	__attribute__((__noreturn__))

struct command {
	const char *name;
	const char *summary;
	const char *help;	/* the synopsis after the name, and then the options */
	int (*run)(int argc, char **argv);
};

extern const struct command status_command, list_command, show_command, lock_command,
	run_command, top_command, profile_command, bench_command, send_command, recv_command;

/* main.c */
#define HELP_OPTION	{ "help", no_argument, NULL, 'h' }

/* As getopt_long(), but it deals with -h and with mistakes. */
int next_option(int argc, char **argv, const char *letters, const struct option *options);
void __noreturn __printf(1, 2) usage_error(const char *format, ...);
void no_more_arguments(int argc, char **argv);

/* status.c: fail with the cause and the cure, unless gosync can be used. */
void need_gosync(void);

/* util.c */
uint64_t parse_number(const char *what, const char *text, uint64_t min, uint64_t max);
uint64_t parse_size(const char *what, const char *text);
/* In ns, and at most MAX_DURATION. */
int64_t parse_duration(const char *what, const char *text);
int64_t clock_ns(clockid_t clock);
struct timespec to_timespec(int64_t ns);
void *need_memory(void *allocated);
void *zalloc(size_t n, size_t size);
/* Make room for element @n of an array that has @n. */
void *grow(void *array, size_t n, size_t size);
char *__printf(1, 2) format(const char *format, ...);
/* Where gosyncctl itself is. */
char *own_directory(void);
char *as_utf8(const char *text);
/* The rest of the last line of a file that starts with @prefix, to be freed, or NULL. */
char *line_after(const char *path, const char *prefix);

#endif
