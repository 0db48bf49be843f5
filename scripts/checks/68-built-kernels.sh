#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The kernels that the lab builds with additions: the mock PMU driver, and the checkers.
. scripts/checks/tap.sh

log=$WORK/built-kernels.log

refuses_an_old_tree()
{
	exits 125 scripts/perflab run --kernel 6.12 --pmu mock 2>&1 | grep 'needs Linux 6.16'
}

# passes GLOB OPTION...: no case that matches may skip.
passes()
{
	scripts/perflab run --kernel "$LINUX_7_3" --log "$log" --case "$1" --require "$1" "${@:2}"
}

check "mock PMU: a tree that is too old is refused" refuses_an_old_tree
rest_needs_source
check "mock PMU: each breach of a rule fits its source" scripts/perflab mutants --list 'driver-*'
rest_only_in_full

resumable_check "mock PMU: the core's side passes" passes 'mock_test.*' --pmu mock
resumable_check "mock PMU: it keeps each rule" passes 'pmu_test.*' --pmu mock
resumable_check "mock PMU: each breach of a rule is caught" \
	scripts/perflab mutants --pmu mock --case 'pmu_test.*' 'driver-*'
resumable_check "mock PMU: races and leaks pass" passes 'leak_test.process.tracer.*' --pmu mock \
	--case 'race_test.*'
resumable_check "debug kernel: races and error paths pass" \
	passes 'error_path_test.*' --case 'race_test.*' --debug
resumable_check "KCSAN kernel: it has only the known races" \
	passes 'race_test.churn.*' --debug=kcsan --pmu mock --append PERF_SELFTESTS_RACE_SECONDS=20
