#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
. scripts/checks/tap.sh

for source in tools/testing/selftests/perf_events/unit/*_test.c; do
	results "$UNIT/$(basename "$source" .c)"
done
