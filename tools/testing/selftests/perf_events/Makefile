# SPDX-License-Identifier: GPL-2.0
# For the stand-alone build. In a kernel tree, the Makefile there includes suite.mk.

include ../lib.mk
include suite.mk
