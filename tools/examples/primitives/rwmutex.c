// SPDX-License-Identifier: MIT
/* Three auditors never see money on its way between two accounts. */
#include "example.h"

static struct {
	struct gosync_rwmutex lock;
	int from, to;
} *bank;

static void audit(void)
{
	for (int i = 0; i < 10000; i++) {
		check(gosync_rwmutex_rlock(&bank->lock));
		if (bank->from + bank->to != 1000)
			errx(1, "money is missing");
		gosync_rwmutex_runlock(&bank->lock);
	}
}

int main(void)
{
	bank = share(sizeof(*bank));
	bank->from = 1000;
	spawn(3, audit);
	for (int i = 0; i < 600; i++) {
		check(gosync_rwmutex_lock(&bank->lock));
		bank->from--;
		bank->to++;
		gosync_rwmutex_unlock(&bank->lock);
	}
	reap_children();
	printf("accounts: %d and %d\n", bank->from, bank->to);
	return 0;
}
