// Copies that a ring's producer makes beside its boxes.
#pragma once

#include "device/ptx/cp_async.cuh"
#include "device/ptx/tma.cuh"

// Makes `barrier` also wait for this thread's cp.async copies so far. Its count of arrivals stays the same.
DEVICE void copies_arrive_at(uint32_t barrier) {
    SINCE_SM90(asm volatile("cp.async.mbarrier.arrive.shared::cta.b64 [%0];" ::"r"(barrier) : "memory"));
}
