/* SPDX-License-Identifier: GPL-2.0 */
/* Changing limits under a case that has become an ordinary user. */
#ifndef SUITE_LIMIT_COMMON_H
#define SUITE_LIMIT_COMMON_H

#include <sys/resource.h>

#include "lib/harness/expect.h"
#include "lib/machine/sysctl.h"
#include "lib/util/privilege.h"
#include "lib/work/rival.h"
#include "lib/work/worker.h"

/* A process that stays root. */
struct admin {
	struct worker worker;
	struct admin_request {
		const char *name;
		long value;
	} *request;
};

static inline void admin_start(struct __test_metadata *_metadata, struct admin *admin)
{
	REQUIRE(lacks_sysctl(SYSCTL_PARANOID) ?: lacks_user_switch(0));
	admin->request = shared_memory(sizeof(*admin->request));
	ASSERT_TRUE(admin->request);
	ASSERT_OK(worker_fork(&admin->worker));
}

static inline int set_as_admin(void *arg)
{
	const struct admin_request *request = arg;

	return sysctl_set(request->name, request->value);
}

/* @name must be a constant, which both processes have. */
static inline int admin_set(struct admin *admin, const char *name, long value)
{
	*admin->request = (struct admin_request){ name, value };
	return worker_call(&admin->worker, set_as_admin, admin->request);
}

static inline int set_soft_limit(int resource, rlim_t value)
{
	struct rlimit limit;

	getrlimit(resource, &limit);
	limit.rlim_cur = value;
	return setrlimit(resource, &limit) ? -errno : 0;
}

#endif /* SUITE_LIMIT_COMMON_H */
