// Copies that a ring's producer makes beside its boxes.
#pragma once

#include "device/ptx/cp_async.cuh"
#include "device/ptx/tma.cuh"

// Makes `barrier` also wait for this thread's cp.async copies so far. Its count of arrivals stays the same.
DEVICE void copies_arrive_at(uint32_t barrier) {
    SINCE_SM90(asm volatile("cp.async.mbarrier.arrive.shared::cta.b64 [%0];" ::"r"(barrier) : "memory"));
}

// Starts bringing a box of a matrix into L2.
DEVICE void tma_prefetch(const CUtensorMap *map, int x, int y) {
    SINCE_SM90(asm volatile("cp.async.bulk.prefetch.tensor.2d.L2.global [%0, {%1, %2}];" ::"l"(map), "r"(x),
                            "r"(y)));
}
