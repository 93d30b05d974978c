// Copies that a ring's producer makes beside its boxes.
#pragma once

#include "device/ptx/cp_async.cuh"
#include "device/ptx/tma.cuh"

// Arrives at `barrier` once this thread's cp.async copies so far have landed, so mbarrier_init must count the
// thread. Unlike mbarrier_arrive, it does not publish the thread's ordinary stores.
DEVICE void copies_arrive_at(uint32_t barrier) {
    SINCE_SM90(asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(barrier)
                            : "memory"));
}
