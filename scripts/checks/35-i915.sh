#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# i915_test without a GPU: its verdict on real readings, and its skips.
. scripts/checks/tap.sh

program=$SUITE/perf_events/i915_test
haswell=tools/testing/selftests/perf_events/unit/data/i915-haswell.txt
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# gives STATUS PATTERN ARGUMENT...
gives()
{
	local wanted=$1 pattern=$2 status=0

	shift 2
	"$program" "$@" > "$scratch/output" 2>&1 || status=$?
	cat "$scratch/output"
	[ "$status" = "$wanted" ] || fail "exit status $status, not $wanted"
	grep -q -- "$pattern" "$scratch/output" || fail "nothing matches '$pattern'"
}

drift_fails_though_every_window_passes()
{
	awk '/^[0-9]/ { printf "%d %d\n", $1, $2 * 1.002; next } 1' "$haswell" > "$scratch/drift"
	gives 1 'cumulative +2073 ppm, beyond' --replay "$scratch/drift"
	! grep ': time .* beyond' "$scratch/output"
}

a_tick_is_allowed_only_to_a_sampler()
{
	sed 's/ sampled / unsampled /' "$haswell" > "$scratch/unsampled"
	gives 1 '+9513 ppm, beyond 5000' --replay "$scratch/unsampled"
}

every_case_skips()
{
	gives 0 'pass:0 fail:0'
	[ "$(grep -c '^ok .* # SKIP needs a GPU that i915 drives' "$scratch/output")" = \
	  "$("$program" --list | wc -l)" ]
}

check "i915: the Haswell readings pass" gives 0 'cumulative +73 ppm, within' --replay "$haswell"
check "i915: with 0.2% of drift they fail" drift_fails_though_every_window_passes
check "i915: as unsampled readings they fail" a_tick_is_allowed_only_to_a_sampler
check "i915: a binary file is refused" gives 2 'not a line of UTF-8 text' --replay "$program"
check "i915: a missing file hides no other" gives 2 'haswell: right' --replay /nothing "$haswell"
if compgen -G '/sys/bus/event_source/devices/i915*' > /dev/null; then
	skip "i915: without the device every case skips" "this machine has one"
else
	check "i915: without the device every case skips" every_case_skips
fi
