/* An axis of length 1 is never stepped along, so everything here ignores its stride. */
#include "core/view.h"

#include <stdlib.h>

/* Whether axes [first, end) step through memory as a single axis would, and with which stride. */
static bool joins(const uw_tensor *tensor, int first, int end, int64_t *length, int64_t *stride) {
    bool joined = true;
    *length = 1;
    *stride = 1;
    for (int i = end - 1; i >= first; i--) {
        if (tensor->shape[i] == 1) continue;
        if (*length == 1) *stride = tensor->strides[i];
        joined &= (uint64_t)tensor->strides[i] == (uint64_t)*stride * (uint64_t)*length;
        *length *= tensor->shape[i];
    }
    return joined;
}

uw_rows uw_rows_of(const uw_tensor *tensor) {
    uw_rows rows = {.length = tensor->shape[tensor->rank - 1]};
    joins(tensor, 0, tensor->rank - 1, &rows.count, &rows.pitch);
    if (rows.count == 1) rows.pitch = (rows.length + UW_CHUNK_BYTES) / UW_CHUNK_BYTES * UW_CHUNK_BYTES;
    return rows;
}

static bool runs_along(const uw_tensor *tensor, int axis, bool aligned) {
    if (tensor->shape[axis] != 1 && tensor->strides[axis] != 1) return false;
    int64_t size = (int64_t)uw_dtype_size(tensor->dtype);
    for (int i = 0; aligned && i < tensor->rank; i++) {
        if (i == axis || tensor->shape[i] == 1) continue;
        if (tensor->strides[i] < tensor->shape[axis] || tensor->strides[i] * size % UW_CHUNK_BYTES)
            return false;
    }
    return true;
}

bool uw_has_layout(const uw_tensor *tensor, unsigned layout) {
    bool aligned = layout & UW_ALIGNED;
    if (aligned && (uintptr_t)tensor->data % UW_CHUNK_BYTES) return false;
    int last = tensor->rank - 1;
    int64_t length, stride;
    switch (layout & ~UW_ALIGNED) {
    case UW_DENSE: return joins(tensor, 0, tensor->rank, &length, &stride) && stride == 1;
    case UW_ROWS: return runs_along(tensor, last, aligned) && joins(tensor, 0, last, &length, &stride);
    case UW_SPACED:
        return (tensor->shape[last] == 1 ||
                (tensor->strides[last] > 0 && tensor->strides[last] <= UW_WIDEST_SPACING)) &&
               joins(tensor, 0, last, &length, &stride);
    case UW_COLUMNS: return runs_along(tensor, last - 1, aligned);
    case UW_MATRIX: return runs_along(tensor, last, aligned) || runs_along(tensor, last - 1, aligned);
    default: return true;
    }
}

bool uw_broadcast(uw_tensor *tensor, const uw_tensor *like) {
    int added = like->rank - tensor->rank;
    if (added < 0) return false;
    for (int i = like->rank - 1; i >= 0; i--) {
        int64_t length = i < added ? 1 : tensor->shape[i - added];
        if (length != 1 && length != like->shape[i]) return false;
        tensor->strides[i] = length == 1 ? 0 : tensor->strides[i - added];
        tensor->shape[i] = like->shape[i];
    }
    tensor->rank = like->rank;
    return true;
}

static void swap_with_next(uw_tensor *tensor, int axis) {
    int64_t length = tensor->shape[axis], stride = tensor->strides[axis];
    tensor->shape[axis] = tensor->shape[axis + 1];
    tensor->strides[axis] = tensor->strides[axis + 1];
    tensor->shape[axis + 1] = length;
    tensor->strides[axis + 1] = stride;
}

static void sort_axes(uw_tensor *tensors, int count) {
    for (int sorted = 1; sorted < tensors->rank; sorted++)
        for (int i = sorted - 1; i >= 0 && llabs(tensors->strides[i]) < llabs(tensors->strides[i + 1]); i--)
            for (int t = 0; t < count; t++) swap_with_next(&tensors[t], i);
}

void uw_merge_axes(uw_tensor *tensors, int count) {
    sort_axes(tensors, count);
    int rank = 0;
    for (int i = 0; i < tensors->rank; i++) {
        int64_t length = tensors->shape[i];
        if (length == 1) continue;
        bool merges = rank > 0;
        for (int t = 0; merges && t < count; t++)
            merges = tensors[t].strides[rank - 1] == tensors[t].strides[i] * length;
        rank += !merges;
        for (int t = 0; t < count; t++) {
            tensors[t].shape[rank - 1] = merges ? tensors[t].shape[rank - 1] * length : length;
            tensors[t].strides[rank - 1] = tensors[t].strides[i];
        }
    }
    for (int t = 0; t < count; t++) {
        if (rank == 0) tensors[t].shape[0] = tensors[t].strides[0] = 1;
        tensors[t].rank = rank ? rank : 1;
    }
}

uw_tensor uw_fold(const uw_tensor *tensor, int runs, const int *sizes) {
    uw_tensor folded = {.data = tensor->data, .dtype = tensor->dtype, .rank = runs};
    bool joined = true;
    for (int run = 0, first = 0; run < runs; first += sizes[run++])
        joined &= joins(tensor, first, first + sizes[run], &folded.shape[run], &folded.strides[run]);
    return joined ? folded : uw_dense(NULL, folded.dtype, runs, folded.shape);
}

uw_tensor uw_fold_around(uw_tensor *tensor, int axis) {
    if (tensor->rank == 0) return uw_fold(tensor, 3, (int[]){0, 0, 0});
    for (int i = axis; i < tensor->rank - 1; i++) swap_with_next(tensor, i);
    return uw_fold(tensor, 3, (int[]){axis, tensor->rank - 1 - axis, 1});
}

uw_tensor uw_unfold(const uw_tensor *folded, const uw_tensor *like) {
    uw_tensor unfolded = *like;
    unfolded.data = folded->data;
    int run = folded->rank - 1;
    int64_t covered = 1;
    for (int i = like->rank - 1; i >= 0; i--) {
        for (; run > 0 && covered == folded->shape[run]; run--) covered = 1;
        unfolded.strides[i] = folded->strides[run] * covered;
        covered *= like->shape[i];
    }
    return unfolded;
}
