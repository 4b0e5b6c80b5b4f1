// SPDX-License-Identifier: GPL-2.0
#include <linux/fs.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "scene.h"

/* The module's parameters that cases change, and what they were before. */
static struct parameter {
	const char *path;
	struct file *file;
	unsigned int usual;
} parameters[] = {
	{ "/sys/module/gosync/parameters/starvation_us" },
	{ "/sys/module/gosync/parameters/lapse_us" },
}, *const starvation = &parameters[0], *const lapse = &parameters[1];

static int write_parameter(const struct parameter *p, unsigned int us)
{
	char text[16];
	loff_t pos = 0;

	return min_t(ssize_t, kernel_write(p->file, text, sprintf(text, "%u", us), &pos), 0);
}

static void restore_parameters(void *unused)
{
	WARN_ON(write_parameter(starvation, starvation->usual) || write_parameter(lapse, lapse->usual));
}

/* Until the end of the case. */
void set_starvation_us(struct kunit *test, unsigned int us)
{
	KUNIT_ASSERT_EQ(test, write_parameter(starvation, us), 0);
}

/* Without this call no waiter lapses, so that their order does not depend on the host's load. */
void let_waiters_lapse(struct kunit *test)
{
	KUNIT_ASSERT_EQ(test, write_parameter(lapse, lapse->usual), 0);
}

static int actor_thread(void *data)
{
	struct actor *a = data;

	allow_signal(SIGUSR1);
	allow_signal(SIGKILL);
	smp_store_release(&a->acting, true); /* pairs with is_asleep() */
	a->result = a->act(a);
	a->rank = atomic_fetch_inc(&a->scene->finished);
	smp_store_release(&a->done, true); /* pairs with is_done() */
	return 0;
}

static void end_scene(void *data)
{
	struct scene *s = data;
	struct actor *a, *next;

	WRITE_ONCE(s->stop, true);
	list_for_each_entry_safe(a, next, &s->actors, node) {
		if (!COMES_TRUE(is_done(a))) {
			KUNIT_FAIL(s->test, "an actor is stuck in %ps", a->act);
			__module_get(THIS_MODULE);
			return;
		}
		kthread_stop_put(a->task);
		kfree(a);
	}
	KUNIT_EXPECT_EQ(s->test, atomic_read(&s->faults), 0);
	kfree(s->o);
	kfree(s);
}

struct scene *new_scene(struct kunit *test)
{
	struct scene *s = kzalloc(sizeof(*s), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, s);
	s->test = test;
	s->cpu = -1;
	INIT_LIST_HEAD(&s->actors);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, end_scene, s), 0);
	s->o = kzalloc(sizeof(*s->o), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, s->o);
	return s;
}

/* A scene in which waits of @kind block. */
struct scene *closed_scene(struct kunit *test, const struct kind *kind)
{
	struct scene *s = new_scene(test);

	kind->close(s->o);
	return s;
}

int scene_init(struct kunit *test)
{
	return kunit_add_action_or_reset(test, restore_parameters, NULL) ?:
	       write_parameter(lapse, OLD_IN_AN_HOUR);
}

/* Bind the caller, and the actors that are started from now on, to the same CPU. */
void stage_on_one_cpu(struct scene *s)
{
	s->cpu = raw_smp_processor_id();
	KUNIT_ASSERT_EQ(s->test, set_cpus_allowed_ptr(current, cpumask_of(s->cpu)), 0);
}

struct actor *start_as(struct scene *s, int (*act)(struct actor *a), enum form how, long timeout)
{
	struct actor *a = kmalloc(sizeof(*a), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(s->test, a);
	*a = (struct actor){ .act = act, .how = how, .timeout = timeout, .scene = s };
	a->task = kthread_create(actor_thread, a, "gosync_actor");
	KUNIT_ASSERT_NOT_ERR_OR_NULL(s->test, a->task);
	get_task_struct(a->task);
	if (s->cpu >= 0)
		kthread_bind(a->task, s->cpu);
	list_add_tail(&a->node, &s->actors);
	wake_up_process(a->task);
	return a;
}

void start_many(struct scene *s, int (*act)(struct actor *a), int n)
{
	while (n--)
		start(s, act);
}

/* Start a wait of @kind, and return once it sleeps in the queue. */
struct actor *enqueue(struct scene *s, const struct kind *kind, enum form how)
{
	unsigned int before = waiters_on(word_of(s, kind));
	struct actor *a = start_as(s, kind->wait, how, MAX_SCHEDULE_TIMEOUT);

	EVENTUALLY(s->test, waiters_on(word_of(s, kind)) == before + 1 && is_asleep(a));
	return a;
}

void enqueue_many(struct scene *s, const struct kind *kind, struct actor **actors, int n)
{
	while (n--)
		*actors++ = enqueue(s, kind, PLAIN);
}

/* A scene, on one CPU, with @n actors asleep in @act, which is or calls @kind's wait. */
struct scene *gather_crowd(struct kunit *test, const struct kind *kind, unsigned int n,
			   int (*act)(struct actor *a))
{
	unsigned int shown = min_t(u64, n, GOSYNC_GET(GOSYNC_WAITERS, U64_MAX));
	struct scene *s = closed_scene(test, kind);
	struct actor *a;

	stage_on_one_cpu(s);
	start_many(s, act, n);
	EVENTUALLY(test, waiters_on(word_of(s, kind)) == shown);
	list_for_each_entry(a, &s->actors, node)
		EVENTUALLY(test, is_asleep(a));
	return s;
}

int result_of(struct actor *a)
{
	EVENTUALLY(a->scene->test, is_done(a));
	return a->result;
}

void expect_all_succeed(struct scene *s)
{
	struct actor *a;

	list_for_each_entry(a, &s->actors, node)
		KUNIT_EXPECT_EQ(s->test, result_of(a), 0);
}

/* Let the queue through: it is to consist of @actors, in that order. */
void expect_served_in_order(struct scene *s, const struct kind *kind, struct actor **actors, int n)
{
	int i;

	for (i = 0; i < n; i++) {
		if (!i || !kind->together) {
			KUNIT_EXPECT_EQ(s->test, waiters_on(word_of(s, kind)), n - i);
			kind->open(s->o);
		}
		KUNIT_EXPECT_EQ(s->test, result_of(actors[i]), 0);
	}
	KUNIT_EXPECT_EQ(s->test, traces_of_waiters(s, kind), 0);
}

/* Count one, in a way that shows if another does so too. Some calls sleep, so that queues form. */
void exclusive_section(struct scene *s)
{
	long count = READ_ONCE(s->count);

	fault_if(s, atomic_inc_return(&s->inside) != 1);
	if (count % 128 == 0)
		usleep_range(20, 50);
	WRITE_ONCE(s->count, count + 1);
	fault_if(s, atomic_dec_return(&s->inside) != 0);
}

static int __init open_parameter(struct parameter *p)
{
	struct file *file = filp_open(p->path, O_RDWR, 0);
	char text[16] = "";
	loff_t pos = 0;
	int err;

	if (IS_ERR(file))
		return PTR_ERR(file);
	err = kernel_read(file, text, sizeof(text) - 1, &pos);
	if (err >= 0)
		err = kstrtouint(text, 10, &p->usual);
	if (err)
		filp_close(file, NULL);
	p->file = file;
	return err;
}

/* A kthread need not see the mounts that insmod does, so the files are opened here. */
static int __init scenes_init(void)
{
	int err = open_parameter(starvation);

	if (err)
		return err;
	err = open_parameter(lapse);
	if (err)
		filp_close(starvation->file, NULL);
	return err;
}
module_init(scenes_init);

static void __exit scenes_exit(void)
{
	filp_close(starvation->file, NULL);
	filp_close(lapse->file, NULL);
}
module_exit(scenes_exit);

MODULE_DESCRIPTION("KUnit suites for gosync");
MODULE_LICENSE("GPL");
