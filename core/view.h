/* Other ways to see the same memory. Ops use these to bring any tensor to the few axes that their rungs know.
 */
#pragma once

#include <upwarp/op.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { UW_CHUNK_BYTES = 16 }; /* the widest load or store that a thread can make */

enum { UW_WIDEST_SPACING = 4 }; /* at which neighbouring lanes still share sectors */

/* What a rung needs of a tensor: one arrangement, with or without UW_ALIGNED. */
typedef enum {
    UW_STRIDED,    /* any strides */
    UW_DENSE,      /* contiguous and row-major */
    UW_ROWS,       /* the last axis is contiguous, and all rows are one pitch apart */
    UW_COLUMNS,    /* the last axis but one is contiguous */
    UW_MATRIX,     /* rows or columns */
    UW_SPACED,     /* like UW_ROWS, but a row's elements may be up to UW_WIDEST_SPACING apart */
    UW_ALIGNED = 8 /* every contiguous run starts on a 16-byte boundary, and runs ascend without overlap */
} uw_layout;

bool uw_has_layout(const uw_tensor *tensor, unsigned layout);

static inline bool uw_has_elements(const uw_tensor *tensor) {
    return tensor->dtype != UW_NO_DTYPE && uw_count(tensor) > 0;
}

/* For a tensor with the layout UW_ROWS: how many rows, how long, and how many elements apart. */
typedef struct {
    int64_t count, length, pitch;
} uw_rows;

uw_rows uw_rows_of(const uw_tensor *tensor);

/* Stretches `tensor` to the shape of `like` with zero strides. False if the shapes do not allow it. */
bool uw_broadcast(uw_tensor *tensor, const uw_tensor *like);

/* Rewrites tensors of one shape with as few axes as possible (at least one), in the first one's memory order.
 */
void uw_merge_axes(uw_tensor *tensors, int count);

/* Joins each run of `sizes[i]` neighbouring axes into one. Where the strides forbid that, the result is dense
 * and has no data, which asks for a packed copy. */
uw_tensor uw_fold(const uw_tensor *tensor, int runs, const int *sizes);

/* Moves `axis` to the end of `*tensor`, and folds it to [axes before, axes after, axis]. */
uw_tensor uw_fold_around(uw_tensor *tensor, int axis);

/* The inverse of a fold: `folded` seen with the shape of `like`. */
uw_tensor uw_unfold(const uw_tensor *folded, const uw_tensor *like);

#ifdef __cplusplus
}
#endif
