// An mbarrier lives in shared memory and counts arrivals and bytes. When both reach what it expects, its
// phase flips and it starts again. Barriers are named by their shared address.
#pragma once

#include "device/ptx/grid.cuh"

DEVICE void mbarrier_init(uint32_t barrier, int arrivals) {
    SINCE_SM90(asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals)
                            : "memory"));
}

// After mbarrier_init and before the barrier that publishes it: shows it to the TMA unit and to the cluster.
DEVICE void mbarrier_publish_init() {
    SINCE_SM90(asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory"));
}

DEVICE void mbarrier_arrive(uint32_t barrier) {
    SINCE_SM90(asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory"));
}

// The barrier may be another block's: see address_in_block.
DEVICE void mbarrier_arrive_in_cluster(uint32_t barrier) {
    SINCE_SM90(asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(barrier) : "memory"));
}

DEVICE void mbarrier_arrive_expecting(uint32_t barrier, int bytes) {
    SINCE_SM90(
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
                     : "memory"));
}

// Waits for the end of the phase with this parity. The first phase has parity 0.
DEVICE void mbarrier_wait(uint32_t barrier, int parity) {
    SINCE_SM90(asm volatile("{\n"
                            ".reg .pred done;\n"
                            "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
                            "@!done bra again;\n"
                            "}" ::"r"(barrier),
                            "r"(parity)
                            : "memory"));
}

// mbarrier_wait on two barriers, with both questions in flight at once.
DEVICE void mbarrier_wait_for_both(uint32_t one, int its_parity, uint32_t other, int others_parity) {
    SINCE_SM90(asm volatile("{\n"
                            ".reg .pred one, other;\n"
                            "again: mbarrier.try_wait.parity.shared::cta.b64 one, [%0], %1;\n"
                            "mbarrier.try_wait.parity.shared::cta.b64 other, [%2], %3;\n"
                            "and.pred one, one, other;\n"
                            "@!one bra again;\n"
                            "}" ::"r"(one),
                            "r"(its_parity), "r"(other), "r"(others_parity)
                            : "memory"));
}

// Whether mbarrier_wait would return at once.
DEVICE bool mbarrier_has_ended([[maybe_unused]] uint32_t barrier, [[maybe_unused]] int parity) {
    int ended = 0;
    SINCE_SM90(asm volatile("{\n"
                            ".reg .pred ended;\n"
                            "mbarrier.test_wait.parity.shared::cta.b64 ended, [%1], %2;\n"
                            "selp.b32 %0, 1, 0, ended;\n"
                            "}"
                            : "=r"(ended)
                            : "r"(barrier), "r"(parity)
                            : "memory"));
    return ended;
}

DEVICE void mbarrier_arrive_if([[maybe_unused]] bool arrives, [[maybe_unused]] uint32_t barrier) {
    SINCE_SM90(asm volatile("{\n"
                            ".reg .pred arrives;\n"
                            "setp.ne.b32 arrives, %0, 0;\n"
                            "@arrives mbarrier.arrive.shared::cta.b64 _, [%1];\n"
                            "}" ::"r"((int)arrives),
                            "r"(barrier)
                            : "memory"));
}
