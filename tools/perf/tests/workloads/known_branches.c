// SPDX-License-Identifier: GPL-2.0
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "known_branches.h"

#if !HAVE_KNOWN_BRANCHES
void known_cause_branches(unsigned long n)
{
	fprintf(stderr, "%lu rounds of known branches need x86_64, arm64 or ppc64le\n", n);
	exit(EXIT_FAILURE);
}
#endif

static void *cause_branches(void *n)
{
	known_cause_branches(*(unsigned long *)n);
	return NULL;
}

void known_cause_thread_branches(unsigned long n)
{
	pthread_t thread;
	int err = pthread_create(&thread, NULL, cause_branches, &n);

	if (err) {
		fprintf(stderr, "%s: %s\n", __func__, strerror(err));
		abort();
	}
	pthread_join(thread, NULL);
}
