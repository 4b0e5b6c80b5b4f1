// SPDX-License-Identifier: GPL-2.0
/*
 * In a graph where a process points to the locks that it waits for, and a lock to
 * its holders, a deadlock is a strongly connected component (found by Tarjan's
 * method). A lock belongs to a process, not to a thread, so a process that waits
 * for itself counts only if it has no thread left to unlock.
 */
#include <search.h>

#include "proc.h"
#include "snapshot.h"

/* A snapshot is not of one instant, so younger waits may form a cycle that never was. */
#define SETTLED_NS	(100 * NSEC_PER_MSEC)

struct node {
	pid_t pid;		/* 0 for a lock */
	struct node **edges;
	size_t nr_edges;
	size_t index, low;
	struct node *below;	/* on the stack */
	struct node *root;	/* of its component, once that is complete */
	unsigned int threads;
	pid_t *tids;		/* of a process: the thread that waits, for each edge */
	unsigned int processes;	/* in a root: how many the component has */
	bool stuck;		/* in a root: the component is a deadlock */
};

struct graph {
	void *processes;
	struct node *stack;
	size_t visited;
};

static int by_pid(const void *a, const void *b)
{
	return ORDER(((const struct node *)a)->pid, ((const struct node *)b)->pid);
}

static struct node *process(struct graph *g, pid_t pid)
{
	struct node *node = zalloc(1, sizeof(*node)), **found;

	node->pid = pid;
	found = need_memory(tsearch(node, &g->processes, by_pid));
	if (*found != node)
		free(node);
	return *found;
}

static void free_process(void *node)
{
	free(((struct node *)node)->edges);
	free(((struct node *)node)->tids);
	free(node);
}

static void add_edge(struct node *from, struct node *to)
{
	from->edges = grow(from->edges, from->nr_edges, sizeof(to));
	from->edges[from->nr_edges++] = to;
}

/* A semaphore waits for no borrower in particular: anyone may release a token. */
static bool counts(const struct party *p)
{
	/* A select may end through another of its cases, and a pollable descriptor blocks nobody. */
	if (p->info->flags & (GOSYNC_INFO_SELECT | GOSYNC_INFO_POLL))
		return false;
	/* Anyone may send to a channel or receive from it, so its waiters wait for no holder. */
	if (p->info->type == GOSYNC_TYPE_RECEIVER || p->info->type == GOSYNC_TYPE_SENDER)
		return false;
	return p->info->pid && (is_waiter(p) ? p->info->waited_ns >= SETTLED_NS :
					       p->info->type != GOSYNC_TYPE_SEMA);
}

static bool no_thread_left(const struct node *process)
{
	return process->nr_edges >= process->threads ||
	       only_these_can_act(process->pid, process->tids, process->nr_edges);
}

static void pop_component(struct graph *g, struct node *root)
{
	struct node *node, *process = NULL;
	bool cycle = g->stack != root;

	do {
		node = g->stack;
		g->stack = node->below;
		node->root = root;
		if (node->pid) {
			process = node;
			root->processes++;
		}
	} while (node != root);
	root->stuck = cycle && (root->processes > 1 || no_thread_left(process));
}

static void visit(struct graph *g, struct node *node)
{
	size_t i;

	node->index = ++g->visited;
	node->low = node->index;
	node->below = g->stack;
	g->stack = node;
	for (i = 0; i < node->nr_edges; i++) {
		struct node *next = node->edges[i];

		if (!next->index)
			visit(g, next);
		if (!next->root && next->low < node->low)
			node->low = next->low;
	}
	if (node->low == node->index)
		pop_component(g, node);
}

static void add_lock(struct graph *g, const struct lock *l, struct node *node)
{
	const struct party *p;

	for_each_party(p, l) {
		struct node *task = counts(p) ? process(g, p->info->pid) : NULL;

		if (task && is_waiter(p)) {
			task->threads = p->info->count;
			task->tids = grow(task->tids, task->nr_edges, sizeof(*task->tids));
			task->tids[task->nr_edges] = p->info->tid;
			add_edge(task, node);
		} else if (task) {
			add_edge(node, task);
		}
	}
}

void mark_deadlocks(struct snapshot *s)
{
	struct node *locks = zalloc(s->nr_locks, sizeof(*locks));
	struct graph g = {};
	struct party *p;
	size_t i;

	for (i = 0; i < s->nr_locks; i++)
		add_lock(&g, &s->locks[i], &locks[i]);
	for (i = 0; i < s->nr_locks; i++) {
		if (!locks[i].index)
			visit(&g, &locks[i]);
		for_each_party(p, &s->locks[i]) {
			p->deadlocked = counts(p) && locks[i].root->stuck &&
					process(&g, p->info->pid)->root == locks[i].root;
			p->waits_for_itself = p->deadlocked && is_waiter(p) &&
					      locks[i].root->processes == 1;
		}
	}
	for (i = 0; i < s->nr_locks; i++)
		free(locks[i].edges);
	free(locks);
	tdestroy(g.processes, free_process);
}
