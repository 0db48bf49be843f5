# SPDX-License-Identifier: GPL-2.0
"""One module a subcommand, each with add_arguments() and main()."""
