#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The suite tells a kernel that throttles whole groups from one that does not.
. scripts/checks/tap.sh

# summary_is SERIES SUMMARY
summary_is()
{
	{ scripts/perflab run --strict --arch arm64 --kernel "$1" \
		--case 'throttle_test.throttled.cpu_clock_faults.members_stand_still' \
		--case 'throttle_test.cycles_pair.throttled.members_are_equal' || true; } |
		tee /dev/stderr | grep "^$2"
}

check "group throttling fails on 6.12" summary_is 6.12 "0 passed, 2 failed"
check "group throttling passes on the newest kernel" summary_is newest "2 passed, 0 failed"
