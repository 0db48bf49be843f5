#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
. scripts/checks/tap.sh

lava=$SUITE/share/perflab/lava
validator=/usr/share/lava-common/lava-schema.py

# KernelCI's parser joins a name's parts with _, and numbers the names that then collide.
names_stay_distinct()
{
	local program names=$WORK/kernelci-names

	for program in "$SUITE"/perf_events/*_test; do
		"$program" --list | sed "s/^/${program##*/}./"
	done > "$names"
	[ -s "$names" ] || fail "there are no cases"
	! grep -v '^[a-z0-9_.]*$' "$names" || fail "these have other characters"
	! tr . _ < "$names" | sort | uniq -d | grep . || fail "these collide"
}

job_finds_its_definition()
{
	grep PERF_SELFTESTS_DISPOSABLE "$SUITE/$(sed -n 's/^ *path: //p' "$lava/job.yaml")"
}

check "kernelci: case names stay distinct" names_stay_distinct
check "kernelci: the LAVA job finds its definition in the suite" job_finds_its_definition
if "$validator" --help > /dev/null 2>&1; then
	check "kernelci: LAVA accepts the job" "$validator" job --strict "$lava/job.yaml"
else
	skip "kernelci: LAVA accepts the job" "needs lava-common, python3-jinja2 and python3-voluptuous"
fi
