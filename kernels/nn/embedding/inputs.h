/* The inputs that both passes are checked on. A problem's shape is that of the indices, then rows and width.
 */
#pragma once

#include "harness/spec.h"

static inline int64_t rows_of(const problem *p) { return p->shape[p->rank - 2]; }
static inline int64_t width_of(const problem *p) { return p->shape[p->rank - 1]; }

static inline void describe_indices(problem *p, int indices) {
    p->tensors[indices] = uw_dense(NULL, has_flavour(p, "i32") ? UW_I32 : UW_I64, p->rank - 2, p->shape);
    p->has_bad_data = has_flavour(p, "bad");
    if (has_flavour(p, "same"))
        use_integers(p, indices, rows_of(p) - 1, 1);
    else
        use_integers(p, indices, 0, (uint64_t)rows_of(p));
}

/* The flavour "bad" has at least four tokens. The last two would be in range if they were cut to 32 bits. */
static inline void plant_bad_indices(problem *p, int indices) {
    if (!p->has_bad_data) return;
    plant_values(p, indices, 0, 1, (float)rows_of(p));
    plant_values(p, indices, 1, 1, -1);
    plant_values(p, indices, 2, 1, 0x1p32F);
    plant_values(p, indices, 3, 1, -0x1p63F);
}
