# SPDX-License-Identifier: GPL-2.0
"""Exit codes, chosen for `git bisect run`, and the one error that users see."""

GOOD = 0
NEW_FAILURE = 1
COULD_NOT_TELL = 125


class LabError(Exception):
    """Something that the user can put right. The message names the cause."""
