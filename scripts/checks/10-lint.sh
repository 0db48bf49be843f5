#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
. scripts/checks/tap.sh

for linter in checkpatch sparse shellcheck flake8 mypy; do
	check "lint: $linter" scripts/lint "$KDIR" "$linter"
done
