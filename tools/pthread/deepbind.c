// SPDX-License-Identifier: MIT
/*
 * A plugin that is loaded with RTLD_DEEPBIND, as PHP's are, looks for symbols in its own
 * dependencies first. It would find glibc's functions there and not ours, and would wait
 * for ever at a lock that has been taken over.
 *
 * So before the first such dlopen() we change this process's copy of glibc's symbol
 * table, in which those names then lead to us. Binding works as before for all others.
 */
#include "glibc.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#define phdr_t	ElfW(Phdr)
#define dyn_t	ElfW(Dyn)
#define sym_t	ElfW(Sym)

#define REPLACEMENT(name)	{ &gosync_glibc_##name, name },

static const struct replacement {
	void **theirs;
	void *ours;
} replacements[] = { GLIBC_FUNCTIONS(REPLACEMENT) };

static bool redirected;

/* The segment of @object that has @address, or NULL. */
static const phdr_t *segment_at(const struct dl_phdr_info *object, uintptr_t address)
{
	const phdr_t *p;

	for (p = object->dlpi_phdr; p < object->dlpi_phdr + object->dlpi_phnum; p++) {
		if (p->p_type == PT_LOAD && address - object->dlpi_addr - p->p_vaddr < p->p_memsz)
			return p;
	}
	return NULL;
}

/* The loader has turned these entries of the dynamic section into addresses. */
static uintptr_t dynamic_entry(const struct dl_phdr_info *object, long tag)
{
	const phdr_t *p = object->dlpi_phdr;
	const dyn_t *entry;

	while (p->p_type != PT_DYNAMIC)
		p++;
	for (entry = (void *)(object->dlpi_addr + p->p_vaddr); entry->d_tag; entry++) {
		if (entry->d_tag == tag)
			return entry->d_un.d_ptr;
	}
	return 0;
}

/* By its address, which finds every name and version of a function. */
static void redirect_symbol(sym_t *symbol, uintptr_t base)
{
	const struct replacement *r;

	for (r = replacements; r < replacements + sizeof(replacements) / sizeof(*r); r++) {
		if (symbol->st_shndx != SHN_UNDEF && base + symbol->st_value == (uintptr_t)*r->theirs)
			__atomic_store_n(&symbol->st_value, (uintptr_t)r->ours - base, __ATOMIC_RELAXED);
	}
}

/* Linkers put the string table right behind the symbols. */
static int redirect_object(struct dl_phdr_info *object, size_t size, void *unused)
{
	uintptr_t start, end, page;
	const phdr_t *segment;
	int prot;

	if (!segment_at(object, (uintptr_t)gosync_glibc_pthread_mutex_lock))
		return 0;
	start = dynamic_entry(object, DT_SYMTAB);
	end = dynamic_entry(object, DT_STRTAB);
	segment = segment_at(object, start);
	if (!segment || end <= start || segment != segment_at(object, end))
		return 1;

	page = start & -getpagesize();
	prot = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0) |
	       (segment->p_flags & PF_W ? PROT_WRITE : 0);
	if (mprotect((void *)page, end - page, prot | PROT_WRITE))
		return 1;
	for (; start + sizeof(sym_t) <= end; start += sizeof(sym_t))
		redirect_symbol((void *)start, object->dlpi_addr);
	mprotect((void *)page, end - page, prot);
	redirected = true;
	return 1;
}

static void redirect(void)
{
	int saved = errno;

	dl_iterate_phdr(redirect_object, NULL);
	errno = saved;
}

/* If the table cannot be changed, the plugin has to bind as any other library does. */
static __attribute__((__noinline__)) int prepare_deep_binding(int flags)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, redirect);
	return redirected ? flags : flags & ~RTLD_DEEPBIND;
}

/* This has to end in a jump: glibc finds the caller's search path by the return address. */
void *dlopen(const char *file, int flags)
{
	void *(*next)(const char *file, int flags) = GLIBC(dlopen);

	return next(file, flags & RTLD_DEEPBIND ? prepare_deep_binding(flags) : flags);
}
