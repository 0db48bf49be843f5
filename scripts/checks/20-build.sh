#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
. scripts/checks/tap.sh

# The linker's warnings are not errors under WERROR.
builds_quietly()
{
	local output

	output=$(make WERROR=1 "$@" 2>&1) || fail "$output"
	! grep -i warning <<< "$output"
}

check "build: gcc" builds_quietly O="$WORK/gcc" all unit
