// How a warp that multiplies follows the warp that loads. A job is BM queries, and a step is a job's meeting
// with one tile of keys. The producer sends a note with each, so a consumer sees one long stream of steps.
//
// A Tiling gives the sizes, and holds a ring of `queries`, a ring of `tiles` in which keys and values
// alternate, and a `board` with the notes of `jobs` and `steps`. It GATHERS if cp.async fills some tiles.
#pragma once

#include "device/attention/wgmma_steps.cuh"
#include "device/gemm/ring.cuh"
#include "device/ptx/mbarrier.cuh"

enum { FIRST = 1, LAST = 2, MASKED = 4, STOP = 8 };

struct __align__(8) step_note {
    int first_key, flags;
};

// A consumer reads a job's note until it has begun the next, by when the producer may be writing a third.
constexpr int JOB_NOTES = 4;

template <typename Tiling> struct consumer {
    Tiling pipe;
    int warp;      // among the consumers
    unsigned jobs; // begun
    four_fragments queries[Tiling::HOLDS_QUERIES ? Tiling::SIZE / 16 : 1];
};

template <typename Ring> DEVICE Ring after(Ring stage) {
    advance(stage);
    return stage;
}

// Also waits for the values before those keys.
template <typename Tiling, typename Ring>
DEVICE step_note wait_for_keys(const consumer<Tiling> &c, Ring keys, Ring values) {
    mbarrier_wait_for_both(full(values), values.lap, full(keys), keys.lap);
    if (Tiling::GATHERS) fence_before_async_reads();
    step_note step = c.pipe.board->steps[keys.stage];
    return {step.first_key, alike(step.flags)};
}

// No product may still be reading the old queries.
template <typename Tiling> DEVICE void begin_job(consumer<Tiling> &c) {
    mbarrier_wait(full(c.pipe.queries), c.jobs++ % 2);
    if constexpr (Tiling::HOLDS_QUERIES) {
        load_rows<Tiling::BM>(c.queries, memory_of(c.pipe.queries), 16 * c.warp);
        __syncwarp();
        release(c.pipe.queries);
    }
}

// The note of the job begun last, or of one `before` it.
template <typename Tiling> DEVICE const auto &note_of(const consumer<Tiling> &c, int before = 0) {
    return c.pipe.board->jobs[(c.jobs - 1 - before) % JOB_NOTES];
}
