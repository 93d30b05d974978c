// Which elements of a tensor a box holds.
#pragma once

#include "engine.h"

// What a copy's operands say: the box's corner and, in im2col mode, the tap {right, down}.
typedef struct {
    int64_t corner[TENSOR_MAX_RANK], tap[2];
} BoxPlace;

// How many elements the box takes along an axis.
static inline uint32_t box_steps(const TensorMap *map, unsigned axis) {
    uint32_t stride = axis && !map->is_im2col ? map->element_stride[axis] : 1;
    return (map->box[axis] + stride - 1) / stride;
}

// Where a row of the box lies along each outer axis. False if an im2col box does not start at a window.
static inline bool locate_row(const TensorMap *map, const BoxPlace *place, uint32_t row, int64_t *index) {
    int64_t rest = row;
    for (unsigned axis = 1; axis < map->rank; axis++) {
        int64_t stride = map->element_stride[axis], first = place->corner[axis], count = box_steps(map, axis);
        if (map->is_im2col && axis == 3) {
            count = INT64_MAX;
        } else if (map->is_im2col) { // the windows wrap round to the next row, and to the next image
            int64_t lower = map->lower[axis > 1], end = (int64_t)map->size[axis] + map->upper[axis > 1];
            if (first < lower || first >= end || (first - lower) % stride) return false;
            rest += (first - lower) / stride;
            count = (end - lower + stride - 1) / stride;
            first = lower + place->tap[axis > 1];
        }
        index[axis] = first + rest % count * stride;
        rest /= count;
    }
    return true;
}
