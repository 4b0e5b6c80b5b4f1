// SPDX-License-Identifier: GPL-2.0
/*
 * From a sample to named frames. libdw unwinds the sampled top of a user stack by
 * the program's unwind tables, so frame pointers are not needed. Where it cannot
 * (a 32-bit program, another processor), the kernel's walk by frame pointers serves.
 */
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <linux/perf_event.h>
#include <search.h>

#include "profile.h"

/* For each of DWARF's registers, and then the program counter: its place in a sample. */
#if defined(__x86_64__)
const uint64_t unwind_regs_mask = 0xff01ff;
static const uint8_t dwarf_regs[] = { 0, 3, 2, 1, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 16, 8 };
#define SP	7
#define PC	8
#elif defined(__aarch64__)
const uint64_t unwind_regs_mask = 0x1ffffffff;
static const uint8_t dwarf_regs[] = {
	0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24,
	25, 26, 27, 28, 29, 30, 31, 32,
};

#define SP	31
#define PC	32
#else
const uint64_t unwind_regs_mask = 1;
static const uint8_t dwarf_regs[] = { 0 };
#define SP	0
#define PC	0
#endif

/* Each keeps its libraries open, so only that many are remembered. */
#define MAX_PROCESSES	64

struct process {
	pid_t pid;
	char command[32];
	Dwfl *dwfl;
	bool unwinds;
	void *frames;		/* of struct known_frame: libdw's look-ups are slow */
	uint64_t used;
	const struct sample *sample;
};

struct known_frame {
	uint64_t pc, id;
};

struct trace {
	struct process *process;
	uint64_t *frames;
	size_t nr;
};

static pid_t next_thread(Dwfl *dwfl, void *process, void **thread)
{
	if (*thread)
		return 0;
	*thread = process;
	return ((struct process *)process)->pid;
}

/*
 * With pointer authentication, arm64 signs a return address in its upper bits,
 * and libdw then finds no code there. Plain addresses come through unchanged.
 */
static uint64_t without_signature(uint64_t word)
{
#ifdef __aarch64__
	register uint64_t lr __asm__("x30") = word;

	/* This is XPACLRI, which does nothing on a processor that cannot sign. */
	__asm__("hint #7" : "+r" (lr));
	word = lr;
#endif
	return word;
}

static bool read_stack(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *process)
{
	const struct sample *s = ((struct process *)process)->sample;
	uint64_t at = address - s->regs[SP];

	if (at > s->stack_size || s->stack_size - at < sizeof(*word))
		return false;
	memcpy(word, s->stack + at, sizeof(*word));
	*word = without_signature(*word);
	return true;
}

static bool set_registers(Dwfl_Thread *thread, void *process)
{
	const struct sample *s = ((struct process *)process)->sample;
	Dwarf_Word regs[ARRAY_SIZE(dwarf_regs)];
	size_t i;

	for (i = 0; i < ARRAY_SIZE(regs); i++)
		regs[i] = without_signature(s->regs[dwarf_regs[i]]);
	dwfl_thread_state_register_pc(thread, s->regs[PC]);
	return dwfl_thread_state_registers(thread, 0, ARRAY_SIZE(regs), regs);
}

static void read_command(struct process *p)
{
	char *path = format("/proc/%d/comm", p->pid);
	FILE *file = fopen(path, "re");
	size_t n = file ? fread(p->command, 1, sizeof(p->command), file) : 0;

	if (n)
		p->command[n - 1] = '\0';
	if (file)
		fclose(file);
	free(path);
}

/* Read the process's mappings, unless it has gone: then what is known of it is the best there is. */
static void load(struct process *p)
{
	static const Dwfl_Callbacks files = {
		.find_elf = dwfl_linux_proc_find_elf,
		.find_debuginfo = dwfl_standard_find_debuginfo,
	};
	static const Dwfl_Thread_Callbacks state = {
		.next_thread = next_thread,
		.memory_read = read_stack,
		.set_initial_registers = set_registers,
	};
	Dwfl *dwfl = need_memory(dwfl_begin(&files));
	bool unwinds = !dwfl_linux_proc_report(dwfl, p->pid) && !dwfl_report_end(dwfl, NULL, NULL) &&
		       dwfl_attach_state(dwfl, NULL, p->pid, &state, p);

	read_command(p);
	if (!unwinds && p->dwfl) {
		dwfl_end(dwfl);
		return;
	}
	dwfl_end(p->dwfl);
	tdestroy(p->frames, free);
	p->frames = NULL;
	p->dwfl = dwfl;
	p->unwinds = unwinds && SP != PC;
}

static struct process *process_of(pid_t pid)
{
	static struct process processes[MAX_PROCESSES];
	struct process *p, *oldest = processes;
	static uint64_t clock;

	for (p = processes; p < processes + MAX_PROCESSES; p++) {
		if (p->used && p->pid == pid) {
			p->used = ++clock;
			return p;
		}
		if (p->used < oldest->used)
			oldest = p;
	}
	dwfl_end(oldest->dwfl);
	tdestroy(oldest->frames, free);
	*oldest = (struct process){ .pid = pid, .command = "[unknown]", .used = ++clock };
	load(oldest);
	return oldest;
}

const char *command_of(pid_t pid)
{
	return process_of(pid)->command;
}

/* For inlined code, such as gosync.h's, the line that counts is that of the outermost call. */
static void find_call(Dwfl_Module *module, uint64_t pc, const char **file, int *line)
{
	Dwarf_Die *unit, *inner = NULL, *scopes = NULL;
	Dwarf_Word call_file, call_line;
	Dwarf_Attribute attr;
	Dwarf_Files *files;
	Dwarf_Addr bias;
	int i, n = 0;

	unit = dwfl_module_addrdie(module, pc, &bias);
	if (unit && !dwarf_getsrcfiles(unit, &files, NULL) &&
	    dwarf_getscopes(unit, pc - bias, &inner) > 0)
		n = dwarf_getscopes_die(inner, &scopes);
	for (i = 0; i < n; i++) {
		if (dwarf_formudata(dwarf_attr(&scopes[i], DW_AT_call_file, &attr), &call_file) ||
		    dwarf_formudata(dwarf_attr(&scopes[i], DW_AT_call_line, &attr), &call_line))
			continue;
		*file = dwarf_filesrc(files, call_file, NULL, NULL);
		*line = call_line;
	}
	free(inner);
	free(scopes);
}

static uint64_t name_frame(Dwfl *dwfl, uint64_t pc)
{
	Dwfl_Module *module = dwfl_addrmodule(dwfl, pc);
	const char *symbol, *file = NULL;
	Dwfl_Line *source;
	int line = 0;
	uint64_t id;
	char *name;

	if (!module)
		return pprof_frame("[unknown]", NULL, 0);
	source = dwfl_module_getsrc(module, pc);
	if (source)
		file = dwfl_lineinfo(source, NULL, &line, NULL, NULL, NULL);
	find_call(module, pc, &file, &line);
	symbol = dwfl_module_addrname(module, pc);
	if (symbol)
		name = format("%.*s", (int)strcspn(symbol, "@"), symbol);
	else
		name = format("[%s]", basename(dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL,
								NULL, NULL)));
	id = pprof_frame(name, file, line);
	free(name);
	return id;
}

static int by_pc(const void *a, const void *b)
{
	return ORDER(((const struct known_frame *)a)->pc, ((const struct known_frame *)b)->pc);
}

static void add_user_frame(struct trace *t, uint64_t pc)
{
	struct known_frame *frame = zalloc(1, sizeof(*frame)), **found;

	frame->pc = pc;
	found = need_memory(tsearch(frame, &t->process->frames, by_pc));
	if (*found == frame)
		frame->id = name_frame(t->process->dwfl, pc);
	else
		free(frame);
	t->frames[t->nr++] = (*found)->id;
}

/* A return address may be in the next line, or function: the call is the byte before it. */
static int take_frame(Dwfl_Frame *frame, void *trace)
{
	struct trace *t = trace;
	bool interrupted;
	Dwarf_Addr pc;

	if (t->nr == MAX_FRAMES || !dwfl_frame_pc(frame, &pc, &interrupted))
		return DWARF_CB_ABORT;
	add_user_frame(t, pc - !interrupted);
	return DWARF_CB_OK;
}

static void add_user_stack(struct trace *t, const struct sample *s, const uint64_t *chain)
{
	const uint64_t *end = s->chain + s->chain_length;
	struct process *p = t->process;

	/* It has exec'd, or its PID has gone to another. */
	if (!dwfl_addrmodule(p->dwfl, *chain))
		load(p);
	p->sample = s;
	if (s->regs && p->unwinds) {
		/* It fails at the end of the sampled stack, and what it has by then is good. */
		dwfl_getthread_frames(p->dwfl, p->pid, take_frame, t);
		return;
	}
	for (; chain < end && t->nr < MAX_FRAMES; chain++)
		add_user_frame(t, *chain - 1);
}

size_t stack_of(const struct sample *s, uint64_t frames[MAX_FRAMES])
{
	struct trace t = { process_of(s->pid), frames };
	uint64_t i;

	for (i = 0; i < s->chain_length && s->chain[i] != PERF_CONTEXT_USER; i++) {
		if (s->chain[i] < PERF_CONTEXT_MAX && t.nr < MAX_FRAMES)
			frames[t.nr++] = pprof_frame(kallsyms_name(s->chain[i] - 1), NULL, 0);
	}
	if (i + 1 < s->chain_length)
		add_user_stack(&t, s, s->chain + i + 1);
	return t.nr;
}
