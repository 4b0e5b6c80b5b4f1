// SPDX-License-Identifier: GPL-2.0
/* One of the module's tracepoints, with stacks, through a perf event on each CPU. */
#include <linux/perf_event.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "profile.h"

#define STACK_BYTES	16384
#define RING_BYTES	(8 << 20)
#define MIN_RING_BYTES	(256 << 10)

static struct perf_event_mmap_page **rings;
static struct pollfd *fds;
static size_t nr_rings;
static unsigned int type_offset, delay_offset;

static FILE *open_format(const char *event)
{
	static const char *const roots[] = { "/sys/kernel/tracing", "/sys/kernel/debug/tracing" };
	bool denied = false;
	FILE *file = NULL;
	size_t i;

	for (i = 0; !file && i < ARRAY_SIZE(roots); i++) {
		char *path = format("%s/events/gosync/%s/format", roots[i], event);

		file = fopen(path, "re");
		denied |= !file && (errno == EACCES || errno == EPERM);
		free(path);
	}
	if (!file && denied)
		errx(EX_NOPERM, "no permission to read tracefs: run this as root");
	if (!file)
		errx(EX_UNAVAILABLE, "there is no tracepoint %s: %s", event,
		     "the kernel needs CONFIG_EVENT_TRACING, and 'mount -t tracefs none /sys/kernel/tracing'");
	return file;
}

/* Returns the tracepoint's id. */
static unsigned int read_format(const char *event)
{
	FILE *file = open_format(event);
	unsigned int id = 0, n;
	char line[1024], name[32];

	while (fgets(line, sizeof(line), file)) {
		if (sscanf(line, "ID: %u", &n) == 1)
			id = n;
		if (sscanf(line, " field:%*s %31[^;]; offset:%u", name, &n) != 2)
			continue;
		if (!strcmp(name, "type"))
			type_offset = n;
		else if (!strcmp(name, "delay_ns"))
			delay_offset = n;
	}
	fclose(file);
	if (!id || !type_offset || !delay_offset)
		errx(EX_UNAVAILABLE, "the tracepoint %s is of another version: upgrade gosyncctl", event);
	return id;
}

/* Without CAP_IPC_LOCK, only a smaller ring may be allowed. */
static void *map_ring(int fd)
{
	size_t size;
	void *ring;

	for (size = RING_BYTES; size >= MIN_RING_BYTES; size /= 2) {
		ring = mmap(NULL, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
		if (ring != MAP_FAILED)
			return ring;
	}
	err(EX_OSERR, "cannot map a buffer for perf events");
}

void sampler_open(const char *event, unsigned int rate)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = sizeof(attr),
		.config = read_format(event),
		.sample_period = rate,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW |
			       PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.read_format = PERF_FORMAT_LOST,
		.sample_regs_user = unwind_regs_mask,
		.sample_stack_user = STACK_BYTES,
		.watermark = 1,
		.wakeup_watermark = MIN_RING_BYTES / 2,
	};
	int cpu, fd, cpus = sysconf(_SC_NPROCESSORS_CONF);

	rings = zalloc(cpus, sizeof(*rings));
	fds = zalloc(cpus, sizeof(*fds));
	for (cpu = 0; cpu < cpus; cpu++) {
		fd = syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
		if (fd < 0 && errno == ENODEV)
			continue;	/* it is offline */
		if (fd < 0 && (errno == EACCES || errno == EPERM))
			errx(EX_NOPERM, "no permission for perf events: run this as root");
		if (fd < 0)
			err(EX_UNAVAILABLE, "cannot open a perf event for %s", event);
		fds[nr_rings] = (struct pollfd){ .fd = fd, .events = POLLIN };
		rings[nr_rings++] = map_ring(fd);
	}
}

/* The fields come in the order that perf_event_open(2) gives for PERF_RECORD_SAMPLE. */
static struct sample parse_sample(const uint64_t *at)
{
	struct sample s = {};
	const char *raw;
	uint32_t size;

	memcpy(&s.pid, at++, sizeof(s.pid));
	s.chain_length = *at++;
	s.chain = at;
	at += s.chain_length;

	memcpy(&size, at, sizeof(size));
	raw = (const char *)at + sizeof(size);
	memcpy(&s.type, raw + type_offset, sizeof(s.type));
	memcpy(&s.delay_ns, raw + delay_offset, sizeof(s.delay_ns));
	at += (sizeof(size) + size) / sizeof(*at);

	if (*at == PERF_SAMPLE_REGS_ABI_64)
		s.regs = at + 1;
	at += 1 + (*at == PERF_SAMPLE_REGS_ABI_NONE ? 0 : __builtin_popcountll(unwind_regs_mask));
	s.stack = (const char *)(at + 1);
	s.stack_size = *at ? at[1 + *at / sizeof(*at)] : 0;
	return s;
}

static void read_ring(struct perf_event_mmap_page *ring,
		      void (*take)(const struct sample *s, void *arg), void *arg)
{
	uint64_t tail = ring->data_tail, head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
	const char *data = (const char *)ring + ring->data_offset;
	static uint64_t record[(UINT16_MAX + 1) / sizeof(uint64_t)];

	while (tail != head) {
		size_t at = tail % ring->data_size, to_end = ring->data_size - at;
		struct perf_event_header header = *(const struct perf_event_header *)(data + at);
		size_t first = header.size < to_end ? header.size : to_end;

		memcpy(mempcpy(record, data + at, first), data, header.size - first);
		tail += header.size;
		__atomic_store_n(&ring->data_tail, tail, __ATOMIC_RELEASE);
		if (header.type == PERF_RECORD_SAMPLE) {
			struct sample s = parse_sample(record + 1);

			take(&s, arg);
		}
	}
}

void sampler_read(int timeout_ms, void (*take)(const struct sample *s, void *arg), void *arg)
{
	size_t i;

	if (poll(fds, nr_rings, timeout_ms) < 0 && errno != EINTR)
		err(EX_OSERR, "cannot wait for perf events");
	for (i = 0; i < nr_rings; i++)
		read_ring(rings[i], take, arg);
}

uint64_t sampler_stop(void)
{
	struct { uint64_t events, lost; } count;
	uint64_t lost = 0;
	size_t i;

	for (i = 0; i < nr_rings; i++) {
		if (ioctl(fds[i].fd, PERF_EVENT_IOC_DISABLE, 0) ||
		    read(fds[i].fd, &count, sizeof(count)) != sizeof(count))
			err(EX_OSERR, "cannot stop a perf event");
		lost += count.lost;
	}
	return lost;
}
