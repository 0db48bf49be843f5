/* SPDX-License-Identifier: GPL-2.0 */
/* What perf's expr.l needs of this header. */
#ifndef METRIC_CHECK_COMPILER_H
#define METRIC_CHECK_COMPILER_H

#include <stdbool.h>

#define __maybe_unused

#endif /* METRIC_CHECK_COMPILER_H */
