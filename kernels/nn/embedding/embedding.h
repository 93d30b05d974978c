/* The job's y is [tokens, width], its weight is [rows, width], and its indices are [tokens]. */
#pragma once

enum { Y, WEIGHT, INDICES };
enum { PADDING_IDX };
