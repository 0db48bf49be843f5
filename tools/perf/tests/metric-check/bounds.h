/* SPDX-License-Identifier: GPL-2.0 */
/* Input past these limits is refused. Each is far above what Linux ships. */
#ifndef METRIC_CHECK_BOUNDS_H
#define METRIC_CHECK_BOUNDS_H

#define MAX_FILE_MIB		64
#define MAX_JSON_DEPTH		32
#define MAX_DIRECTORY_DEPTH	32
#define MAX_FORMULA_BYTES	65536
#define MAX_FORMULA_NESTING	200
#define MAX_REFERENCE_DEPTH	100
/* Operands and operators of a formula once its references are written out. */
#define MAX_EXPANDED_TERMS	100000
/* Operations spent on finding the witnesses of one formula. */
#ifndef MAX_SEARCH_WORK
#define MAX_SEARCH_WORK		200000000
#endif

#endif /* METRIC_CHECK_BOUNDS_H */
