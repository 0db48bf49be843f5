#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# i915_test against the stand-in: its GPUs, its faults, and perf as a second client.
. scripts/checks/tap.sh

lab()
{
	scripts/perflab run --arch x86_64 --kernel 6.12 --strict "$@"
}

all_pass()
{
	lab --case 'i915_test.*' "$@" | tee /dev/stderr | grep ' 0 failed, 0 known, 0 skipped'
}

meddling()
{
	lab --i915 "$1" --case 'i915_test.events.*' --file "$UNIT/i915_meddler" \
		--command i915_meddler --log "$WORK/i915.log"
	grep 'Totals: pass:5 fail:0' "$WORK/i915.log"
}

# is_caught CASE OPTION...: by a failure of the case, not by a crash or a broken build.
is_caught()
{
	local name=$1

	shift
	rm -f "$WORK/i915.log"
	! lab --case "i915_test.$name" --log "$WORK/i915.log" "$@" || fail "it survived"
	grep "^not ok 1 $name" "$WORK/i915.log"
	! grep 'WARNING\|BUG' "$WORK/i915.log"
}

# Both watch the whole load, so they must agree to the nanosecond.
perf_agrees()
{
	local ours

	lab --i915 "$1" --case 'i915_test.events.*' --file "$(command -v perf)" \
		--command 'perf stat -a -x , -e i915/rcs0-busy/ ./i915_test -r busy.full_load' \
		--log "$WORK/i915.log"
	ours=$(sed -n 's|^# i915/rcs0: \(.*\) ns over the whole load|\1|p' "$WORK/i915.log")
	grep "^${ours:?},ns,i915/rcs0-busy/" "$WORK/i915.log"
}

if [ -z "$FULL" ]; then
	skip "i915 stand-in" "takes minutes: make test-full"
	exit
elif [ "$(uname -m)" != x86_64 ]; then
	skip "i915 stand-in" "Debian's kernel headers serve only on x86_64"
	exit
fi
check "i915 stand-in: haswell" all_pass --i915 haswell
check "i915 stand-in: tigerlake and dg2" all_pass --i915 tigerlake,dg2
for gpu in haswell tigerlake; do
	check "i915 stand-in: $gpu on 7.3" \
		all_pass --i915 "$gpu" --kernel "$(scripts/perflab source 7.3)"
	check "i915 stand-in: kills, stops and neighbours on $gpu" meddling "$gpu"
	check "i915 stand-in: perf stat agrees on $gpu" perf_agrees "$gpu"
done
check "i915 stand-in: the second GT's awake time is found wrong" \
	is_caught gt.awake_for_video_alone --i915 meteorlake
while read -r fault name; do
	check "i915 fault: $fault" is_caught "$name" --i915-fault "$fault"
done < <(awk -F '[][ ]' '/^\[/ { fault = $2 } /^caught_by/ { print fault, $3 }' \
	scripts/lab/i915/faults.ini)
