// TMA on tensors of four or five axes: see core/image_maps.h. Coordinates go from the innermost axis
// outwards.
#pragma once

#include "core/image_maps.h"
#include "device/ptx/tma.cuh"

DEVICE void tma_load(uint32_t to, const CUtensorMap *map, int4 at, uint32_t barrier) {
    SINCE_SM90(asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
                            " [%0], [%1, {%2, %3, %4, %5}], [%6];" ::"r"(to),
                            "l"(map), "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w), "r"(barrier)
                            : "memory"));
}

DEVICE void tma_multicast(uint32_t to, const CUtensorMap *map, int4 at, uint32_t barrier, uint16_t blocks) {
    ONLY_SM90(asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
                           ".multicast::cluster [%0], [%1, {%2, %3, %4, %5}], [%6], %7;" ::"r"(to),
                           "l"(map), "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w), "r"(barrier), "h"(blocks)
                           : "memory"));
}

// Brings a box only as far as L2.
DEVICE void tma_prefetch(const CUtensorMap *map, int4 at) {
    SINCE_SM90(asm volatile("cp.async.bulk.prefetch.tensor.4d.L2.global [%0, {%1, %2, %3, %4}];" ::"l"(map),
                            "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w)));
}

// `at` is the first window's corner. Each row of the box comes from `right` and `down` of a window's corner.
DEVICE void tma_load_patches(uint32_t to, const CUtensorMap *map, int4 at, uint16_t right, uint16_t down,
                             uint32_t barrier) {
    SINCE_SM90(
        asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes"
                     " [%0], [%1, {%2, %3, %4, %5}], [%6], {%7, %8};" ::"r"(to),
                     "l"(map), "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w), "r"(barrier), "h"(right), "h"(down)
                     : "memory"));
}

DEVICE void tma_store(const CUtensorMap *map, int4 at, uint32_t from) {
    SINCE_SM90(asm volatile("cp.async.bulk.tensor.4d.global.shared::cta.bulk_group"
                            " [%0, {%1, %2, %3, %4}], [%5];" ::"l"(map),
                            "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w), "r"(from)
                            : "memory"));
}

// The box's rows go to consecutive pixels of an im2col map, from `at` on.
DEVICE void tma_store_pixels(const CUtensorMap *map, int4 at, uint32_t from) {
    SINCE_SM90(asm volatile("cp.async.bulk.tensor.4d.global.shared::cta.im2col_no_offs.bulk_group"
                            " [%0, {%1, %2, %3, %4}], [%5];" ::"l"(map),
                            "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w), "r"(from)
                            : "memory"));
}

// On five axes. `outermost` is the last coordinate.
DEVICE void tma_load(uint32_t to, const CUtensorMap *map, int4 at, int outermost, uint32_t barrier) {
    SINCE_SM90(asm volatile("cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes"
                            " [%0], [%1, {%2, %3, %4, %5, %6}], [%7];" ::"r"(to),
                            "l"(map), "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w), "r"(outermost), "r"(barrier)
                            : "memory"));
}

DEVICE void tma_store(const CUtensorMap *map, int4 at, int outermost, uint32_t from) {
    SINCE_SM90(asm volatile("cp.async.bulk.tensor.5d.global.shared::cta.bulk_group"
                            " [%0, {%1, %2, %3, %4, %5}], [%6];" ::"l"(map),
                            "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w), "r"(outermost), "r"(from)
                            : "memory"));
}
