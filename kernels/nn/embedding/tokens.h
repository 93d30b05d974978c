/* What the descriptors of the two passes share. */
#pragma once

#include "core/op.h"

/* For `infer`, with a table of `rows`. */
uw_status uw_check_tokens(const uw_tensor *indices, int64_t rows, double padding_idx);

/* The shape of `indices`, and then `width`. */
static inline uw_tensor row_per_token(uw_tensor indices, uw_dtype dtype, int64_t width) {
    indices.shape[indices.rank] = width;
    return uw_dense(NULL, dtype, indices.rank + 1, indices.shape);
}
