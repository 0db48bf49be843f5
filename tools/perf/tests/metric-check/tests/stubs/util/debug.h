/* SPDX-License-Identifier: GPL-2.0 */
/* What perf's expr.y needs of this header. */
#ifndef METRIC_CHECK_DEBUG_H
#define METRIC_CHECK_DEBUG_H

#include <linux/compiler.h>

#define pr_debug(...)	((void)0)
#define pr_err(...)	((void)0)

#endif /* METRIC_CHECK_DEBUG_H */
