// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/hashtable.h>
#include <linux/moduleparam.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>

#include "quota.h"

static unsigned int max_per_user = 65536;
module_param(max_per_user, uint, 0644);
MODULE_PARM_DESC(max_per_user, "Members, claims, cases and read holds beyond the slots, for each user");

struct gosync_quota {
	struct hlist_node node;
	kuid_t uid;
	unsigned int used;
	/* Only the tick touches these. */
	unsigned int pass, tickers, last_tickers;
};

static DEFINE_HASHTABLE(quotas, 8);
static DEFINE_MUTEX(quotas_lock);

/* Whoever made a user namespace pays for all its ids. Root's containers pay for their own. */
static kuid_t payer(void)
{
	const struct user_namespace *ns;
	kuid_t uid = current_uid();

	for (ns = current_user_ns(); ns->parent; ns = ns->parent) {
		if (!uid_eq(ns->owner, GLOBAL_ROOT_UID))
			uid = ns->owner;
	}
	return uid;
}

static struct gosync_quota *quota_of(kuid_t uid)
{
	struct gosync_quota *quota;

	hash_for_each_possible(quotas, quota, node, __kuid_val(uid)) {
		if (uid_eq(quota->uid, uid))
			return quota;
	}
	return NULL;
}

struct gosync_quota *gosync_quota_get_many(unsigned int n, bool capped)
{
	struct gosync_quota *quota, *fresh = kzalloc(sizeof(*fresh), GFP_KERNEL_ACCOUNT);
	kuid_t uid = payer();

	mutex_lock(&quotas_lock);
	quota = quota_of(uid) ?: fresh;
	if (quota && capped && quota->used + n > READ_ONCE(max_per_user))
		quota = NULL;
	if (quota && !quota->used) {
		quota->uid = uid;
		hash_add(quotas, &quota->node, __kuid_val(uid));
		fresh = NULL;
	}
	if (quota)
		quota->used += n;
	mutex_unlock(&quotas_lock);
	kfree(fresh);
	return quota;
}

void gosync_quota_put_many(struct gosync_quota *quota, unsigned int n)
{
	mutex_lock(&quotas_lock);
	quota->used -= n;
	if (!quota->used) {
		hash_del(&quota->node);
		kfree(quota);
	}
	mutex_unlock(&quotas_lock);
}

unsigned int gosync_quota_count_tick(struct gosync_quota *quota, unsigned int pass)
{
	if (quota->pass != pass) {
		quota->last_tickers = quota->tickers;
		quota->tickers = 0;
		quota->pass = pass;
	}
	quota->tickers++;
	return quota->last_tickers;
}
