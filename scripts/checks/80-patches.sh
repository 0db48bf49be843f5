#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The patch series, on the 7.3 source. SERIES=GLOB picks those to build and run, as in '*-times'.
. scripts/checks/tap.sh
. scripts/checks/patched-tree.sh
. scripts/checks/build-patches.sh

manual=Documentation/dev-tools/perf-selftests

is_the_project()
{
	local name

	for name in $(in_tree diff --name-only --diff-filter=A unpatched); do
		[ "$name" = $manual/index.rst ] || [ ! -e "$name" ] || cmp "$name" "$tree/$name"
	done
	diff -r scripts/lab/guest/mock-pmu "$tree/kernel/events/mock"
	exits 1 in_tree grep -E 'perflab|scripts/(lab|checks)|make (test|deps)|metric-defects' \
		-- $manual tools kernel/events/mock
}

has_the_pages_that_it_links()
{
	local page

	# shellcheck disable=SC2016  # reStructuredText's backquotes
	grep -ohzP ':doc:`([^`]*<)?\K[\w-]+(?=>?`)' "$tree/$manual"/*.rst | while read -rd '' page; do
		[ -e "$tree/$manual/$page.rst" ] || fail "no patch in series.ini has $page.rst"
	done
}

# Leaves the patches of each as the commits start/FOLDER..end/FOLDER.
apply_alone()
{
	local folder needs other

	sed -n "s|^$series/\([^:]*\): [0-9]* patch[es]*\(, after\)\?|\1|p" "$series.log" > "$series.needs"
	[ "$(wc -l < "$series.needs")" = "$(folders '*' | wc -l)" ] || fail "not all are listed"
	while read -r folder needs; do
		in_tree checkout --quiet --force --detach unpatched
		for other in $needs; do
			in_tree merge --quiet --ff --no-edit "end/$other"
		done
		in_tree tag "start/$folder"
		in_tree am --quiet --whitespace=error --empty=drop "$series/$folder"/*.patch
		in_tree tag "end/$folder"
	done < "$series.needs"
	in_tree checkout --quiet --force patched
}

are_small()
{
	local folder most=8

	for folder in $(folders '*'); do
		[ "$(in_tree rev-list --count "start/$folder..end/$folder")" -le $most ] ||
			fail "$folder has more than $most patches"
		most=15
	done
}

# sent_to GLOB ADDRESS
sent_to()
{
	local mail

	# shellcheck disable=SC2231  # a glob
	for mail in "$series"/$1/*.patch; do
		sed '/^$/q' "$mail" | grep "$2" > /dev/null || fail "$mail does not go to $2"
	done
}

are_addressed()
{
	sent_to '*' '^To: .*@'
	sent_to '??-throttling' linux-perf-users@
	sent_to '??-throttling' linux-kselftest@
	sent_to '*-fix-i915-*' intel-gfx@
	sent_to '*-metrics-powerpc' linux-perf-users@
}

# The lab builds QEMU in its cached source, and keeps the files that it has patched in .originals.
fits_qemu()
{
	local cached qemu=$WORK/patches/qemu pmu=target/i386/tcg/system/pmu own=scripts/lab/guest/qemu-pmu

	cached=$(PYTHONPATH=scripts/lib python3 -B -c \
		'from perflab.guest import pmu_qemu; print(pmu_qemu.source())')
	rm -rf "$qemu" "$qemu-series"
	cp --recursive --symbolic-link "$cached" "$qemu"
	rm -rf "${qemu:?}/$pmu"
	touched_files $own/hooks.patch > "$qemu.files"
	rsync --copy-links --ignore-times --files-from "$qemu.files" "$cached" "$qemu"
	[ ! -d "$cached/.originals" ] || rsync --recursive --ignore-times "$cached/.originals/" "$qemu"
	scripts/perflab overlay "$qemu" --patches "$qemu-series"
	grep -q qemu-devel@ "$qemu-series"/*/0000-*

	git_in "$qemu" init --quiet
	git_in "$qemu" add --force --pathspec-from-file "$qemu.files"
	git_in "$qemu" commit --quiet --message unpatched
	git_in "$qemu" am --quiet --whitespace=error --empty=drop "$qemu-series"/*/*.patch
	diff -r $own/pmu "$qemu/$pmu"
	git_in "$qemu" apply --check --reverse "$PWD/$own/hooks.patch"
}

# checkpatch asks after MAINTAINERS for every new file. metric-check defines __printf(), and
# linux/perf_regs.h, which it would prefer to asm/, is not exported to user space. In tools/,
# __used means unused and there is no __section(). "useable" is in the subject of a commit.
# The mock PMU also builds for 6.16, which has no kzalloc_obj().
passes_checkpatch()
{
	cd "$tree"
	printf '%s\0' "$series"/*/*[0-9][0-9][0-9][0-9]-*.patch | grep -zv cover-letter |
		xargs -0 -n 4 -P "$(nproc)" scripts/checkpatch.pl --no-signoff --terse --no-summary \
			--show-types --ignore FILE_PATH_CHANGES > "$series.checkpatch" || true
	# This known complaint shows that it ran.
	grep 'INCLUDE_LINUX.*perf_regs' "$series.checkpatch"
	! grep -v -e 'reader-of-the-metric.*PREFER_DEFINED_ATTRIBUTE_MACRO' -e "'useable'" \
		-e '-\(probes\|branches\)/.*PREFER_DEFINED_ATTRIBUTE_MACRO' \
		-e '-mock-pmu/.*ALLOC_WITH_SIZEOF' -e 'INCLUDE_LINUX.*perf_regs' \
		-e UNKNOWN_COMMIT_ID "$series.checkpatch"
}

notices_a_file_that_nothing_compiles()
{
	in_tree checkout --quiet --force --detach "end/$(folders '01-*')"
	echo 'int stray;' > "$tree/$suite/throttle/stray.c"
	in_tree add --force "$suite/throttle/stray.c"
	in_tree commit --quiet --message stray
	exits 1 eval '(build_commit)' | grep 'nothing compiles .*/stray.c'
}

# What a series adds passes on a kernel with none of the fixes.
runs_green()
{
	local options=() unit

	in_tree checkout --quiet --force "end/$1"
	build_selftests "start/$1" install KSFT_INSTALL_PATH="$built/green"
	for unit in $(programs "start/$1" unit/); do
		"$unit"
	done
	case $1 in
	*-library-tests | *-i915 | *-mock-pmu) return ;;
	*-drivers | *-branches | *-x86) options=(--pmu skylake) ;;
	esac
	scripts/perflab run --arch x86_64 --kernel 7.3 --strict --suite "$built/green" "${options[@]}"
}

# Its own tests pass, and the suite prints the same with it as with the stand-ins of fallback.h.
harness_works()
{
	local tests=$built/kselftest/kselftest_harness script commit

	in_tree checkout --quiet --force patched
	make -s -C "$tree/$selftests" TARGETS=kselftest_harness O="$built" FORCE_TARGETS=1
	cp "$tree/$selftests"/kselftest_harness/*.{sh,expected} "$tests"
	for script in harness-selftest.sh hooks-selftest.sh; do
		(cd "$tests" && "./$script")
	done
	for commit in unpatched patched; do
		in_tree checkout --quiet --force patched
		in_tree checkout --quiet --force $commit -- $selftests/kselftest_harness.h
		cp $suite/unit/failing_cases.c "$tree/$suite/unit"
		make_selftests SUITE_PROGS= UNIT_PROGS="$objects/unit/failing_cases"
		rm "$tree/$suite/unit/failing_cases.c"
		exits 1 "$objects/unit/failing_cases" 2>&1 | grep -v ' date ' > "$built/$commit.output"
	done
	grep '^# rerun: ' "$built/patched.output"
	diff "$built/unpatched.output" "$built/patched.output"
}

# patches.rst says why these stay.
metrics_are_corrected()
{
	in_tree checkout --quiet --force patched
	build_perf JEVENTS_ARCH=all
	make_metric_check
	exits 1 "$built/metric-check/metric-check" "$built/perf" > "$built/findings"
	awk -F ': ' '{ print $2 }' "$built/findings" | LC_ALL=C sort -u | diff - <(
		printf '%s\n' CPM_CS_32MHZ_CYC imx94_bandwidth_usage.lpddr5 lpm_dtlb_l2_coal_hits \
			lpm_dtlb_l2_coal_miss tma_info_thread_slots_utilization)
}

documentation_builds()
{
	in_tree checkout --quiet --force patched
	make -s -C "$tree" O="$built/docs" SPHINXDIRS=dev-tools htmldocs 2>&1 | tee "$built/docs.log"
	find "$built/docs" -path '*/perf-selftests/core.html' | grep .
	! grep perf-selftests "$built/docs.log"
}

check "patches: git am applies every series" make_patched_tree
check "patches: they add this project's files, and nothing of the lab" is_the_project
check "patches: the manual has the pages that it links" has_the_pages_that_it_links
check "patches: each series applies after only those that it names" apply_alone
check "patches: no series is long" are_small
check "patches: each is addressed" are_addressed
check "patches: the series for QEMU is the lab's PMU" fits_qemu
rest_only_in_full

check "patches: each passes checkpatch" passes_checkpatch
check "patches: the headers are exported" prepare_builds
[ -z "$FULL" ] || for folder in $(folders "${SERIES:-*}"); do
	resumable_check "patches: each of ${folder#*-} compiles what it adds" each_builds "$folder"
	if [[ $folder != *-failing-* ]] && grep -qs "^+++ b/$suite/" "$series/$folder"/*.patch; then
		resumable_check "patches: ${folder#*-} is green" runs_green "$folder"
	fi
done
check "patches: a file that nothing compiles is noticed" notices_a_file_that_nothing_compiles
resumable_check "patches: the additions to the harness work" harness_works
resumable_check "patches: perf builds, and only the listed findings are left" metrics_are_corrected
check "patches: the documentation builds" documentation_builds
