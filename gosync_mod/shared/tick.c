// SPDX-License-Identifier: GPL-2.0
/*
 * Some things happen to shared memory that nothing tells a sleeper of: it is
 * unmapped or punched out, its word is overwritten, or its holder dies and the MMU
 * notifier is late. So while anybody waits for such memory, a work item goes
 * through the semtable every tick_ms and kicks the first waiter of each queue,
 * which looks at its object. That costs a wait nothing, unlike a timer of its own.
 *
 * A task that waits on a Cond has to hear when a holder of the Cond's lock dies.
 * But that lock changes hands without the module, so the task has no member to
 * watch. Instead each death starts a pass that kicks two of those who are parked
 * at each lock: the first and, in case that one gets no CPU, the last. The same pass
 * wakes the first waiter of each side of each channel.
 */
#include <linux/moduleparam.h>

#include "handle.h"
#include "quota.h"
#include "tick.h"
#include "wait/sleep.h"
#include "wait/wait.h"

/* A pass kicks about this many of one user's waiters. If it has more, they take turns. */
#define TICKERS		256

/* After a pass for a death, the next waits this many times as long as that took, in whole jiffies. */
#define DEATH_SHARE	16

static void tick(struct work_struct *work);
static void tell_of_death(struct work_struct *work);
static DECLARE_DELAYED_WORK(ticker, tick);
static DECLARE_DELAYED_WORK(teller, tell_of_death);

static unsigned int tick_ms = 100;

static unsigned long tick_period(void)
{
	return max(msecs_to_jiffies(READ_ONCE(tick_ms)), 1UL);
}

/* The next tick may be as far away as the old period. */
static int set_tick_ms(const char *value, const struct kernel_param *param)
{
	int err = param_set_uint(value, param);

	if (!err && cancel_delayed_work(&ticker))
		queue_delayed_work(gosync_wq, &ticker, tick_period());
	return err;
}
module_param_call(tick_ms, set_tick_ms, param_get_uint, &tick_ms, 0644);
MODULE_PARM_DESC(tick_ms, "How often a first waiter looks for changes that nothing reports");

/* When the next pass for a death may begin, in jiffies. */
static unsigned long tell_from = INITIAL_JIFFIES;

/* Call @visit, under the bucket lock, for each first waiter that has a handle. True wakes that. */
static void visit_heads(bool (*visit)(struct gosync_waiter *head, struct gosync_handle *h))
{
	const struct gosync_class *to_wake;
	struct gosync_waiter *head;
	struct gosync_bucket *b;
	struct gosync_entry *e;

	for (b = gosync_semtable; b < gosync_semtable + GOSYNC_BUCKETS; b++) {
		struct gosync_key key = {};

		do {
			raw_spin_lock_irq(&b->lock);
			e = gosync_queue_after(b, &key);
			head = e && key.type <= GOSYNC_Q_PARKED ? gosync_waiter_of(e) : NULL;
			to_wake = head && gosync_queue_is_open(e) && gosync_handle_of(head) &&
				  visit(head, gosync_handle_of(head)) ? head->class : NULL;
			raw_spin_unlock_irq(&b->lock);
			if (to_wake)
				gosync_wake_queue(to_wake, &key.place);
			cond_resched();
		} while (e);
	}
}

static unsigned int pass;

/*
 * A kick would make a descriptor readable for nothing. So we ask in its stead whether
 * the holder lives, which reports a death, and leave the rest to a task behind it.
 */
static void kick_queue(struct gosync_waiter *head, struct gosync_handle *h)
{
	struct gosync_waiter *w = head;
	unsigned int n;

	if (!gosync_task_of(head) && h->watched)
		gosync_member_alive(h->watched);
	for (n = 0; w && n < GOSYNC_BATCH; n++, w = gosync_behind(head, w)) {
		if (gosync_task_of(w)) {
			gosync_kick(w);
			return;
		}
	}
}

static bool tick_one(struct gosync_waiter *head, struct gosync_handle *h)
{
	unsigned int tickers;

	gosync_tick_start();
	if (head->entry.node.key.type == GOSYNC_Q_PARKED)
		return false;
	if (head->queue.in_doubt) {
		head->queue.in_doubt = false;
		return true;
	}
	tickers = h->member ? gosync_quota_count_tick(h->member->quota, pass) : 0;
	if ((pass + head->entry.seq) % (1 + tickers / TICKERS) == 0)
		kick_queue(head, h);
	return false;
}

static void tick(struct work_struct *work)
{
	pass++;
	visit_heads(tick_one);
}

/*
 * Under the lock of a bucket in which somebody waits for shared memory. If the work
 * is pending, its pass has yet to take that lock, and will start the next.
 */
void gosync_tick_start(void)
{
	if (!delayed_work_pending(&ticker))
		queue_delayed_work(gosync_wq, &ticker, tick_period());
}

static bool tell_one(struct gosync_waiter *head, struct gosync_handle *h)
{
	if (h->ref.private)
		return false;
	if (head->entry.node.key.type == GOSYNC_Q_PARKED) {
		gosync_kick(head);
		gosync_kick(list_prev_entry(head, entry.ring));
	}
	return head->class->watches_all;
}

static void tell_of_death(struct work_struct *work)
{
	ktime_t start = ktime_get();

	/* It was queued during the last pass, before that had set the time. */
	if (time_before(jiffies, tell_from)) {
		gosync_tick_for_death();
		return;
	}
	visit_heads(tell_one);
	WRITE_ONCE(tell_from, jiffies + nsecs_to_jiffies((ktime_get() - start) * DEATH_SHARE));
}

void gosync_tick_for_death(void)
{
	long delay = READ_ONCE(tell_from) - jiffies;

	queue_delayed_work(gosync_wq, &teller, max(delay, 0L));
}

/* Nobody waits, and every death has been dealt with. */
void gosync_tick_exit(void)
{
	kernel_param_lock(THIS_MODULE);
	cancel_delayed_work_sync(&ticker);
	kernel_param_unlock(THIS_MODULE);
	cancel_delayed_work_sync(&teller);
}
