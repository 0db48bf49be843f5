/* SPDX-License-Identifier: GPL-2.0 */
/* Failing the calling task's nth allocation or copy: Documentation/fault-injection/. */
#ifndef SUITE_FAIL_NTH_H
#define SUITE_FAIL_NTH_H

const char *lacks_fault_injection(void);

/*
 * Makes every allocation a candidate until the case ends, and takes the calling thread out of
 * rseq. Returns a descriptor.
 */
int fail_nth_open(void);
/* @nth counts from 1. */
int fail_nth_arm(int fd, int nth);
/* Returns 1 if the failure has been injected, or 0 if the task did not get that far. */
int fail_nth_disarm(int fd);

#endif /* SUITE_FAIL_NTH_H */
