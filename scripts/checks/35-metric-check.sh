#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
. scripts/checks/tap.sh

# Where 20-build.sh has already compiled it.
output=$WORK/gcc/perf-selftests/metric-check/target

results make -s -j"$(nproc)" -C tools/perf/tests/metric-check OUTPUT="$output" KDIR="$KDIR" \
	WERROR=1 check

gates_a_tree_against_itself()
{
	make -s O="$WORK/gcc" KDIR="$KDIR" BASELINE="$KDIR" metrics |
		grep -E '^ok [0-9]+ metric_check\.x86\.skylakex$'
}

check "metric-check: make metrics" gates_a_tree_against_itself
check "metric-check: installed" "$SUITE/bin/metric-check" --list-checks
