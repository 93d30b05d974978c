// What the two register-window rungs share. They move quads: four neighbouring floats, as one chunk.
//
// A tile starts on a quad of the input, which is up to three elements before its first tap. So taps are
// counted in `slots` from there, and go in groups of four. The first and last groups may have empty slots.
// Those are skipped, not filled with zeros, since zero times an infinity next door would be NaN.
#pragma once

#include "device/chunk.cuh"
#include "device/ptx/cp_async.cuh"
#include "filter.cuh"

constexpr int QUAD = PER_CHUNK<float>;

struct alignas(chunk) quad {
    float at[QUAD];
};

// The slots that hold taps.
struct slots {
    int first, end;
};

static inline __host__ __device__ slots slots_of(extent along) {
    int first = -along.before & (QUAD - 1);
    return {first, first + along.taps};
}

DEVICE slots seen_from(slots all, int slot) { return {all.first - slot, all.end - slot}; }
DEVICE bool holds_tap(slots s, int slot) { return slot >= s.first && slot < s.end; }
DEVICE bool fills_group(slots s) { return s.first <= 0 && s.end >= QUAD; }

// One tap on four outputs, whose inputs start `slot` elements into the pair of quads.
DEVICE void add_tap(quad &sums, float weight, int slot, const quad &low, const quad &high) {
#pragma unroll
    for (int i = 0; i < QUAD; i++)
        sums.at[i] = fmaf(weight, i + slot < QUAD ? low.at[i + slot] : high.at[i + slot - QUAD], sums.at[i]);
}

// `count` quads from row[first] on, shared out among `threads`.
DEVICE void fetch_run(quad *to, const filtering &f, const float *row, int64_t first, int count, int me,
                      int threads) {
    int64_t length = f.across.length;
    if (phase_of(row) != 0 && first >= 0 && first + count * QUAD <= length) {
        for (int i = me; i < count * QUAD; i += threads) start_copy((float *)to + i, row + first + i);
        return;
    }
#pragma unroll 1
    for (int q = me; q < count; q += threads) {
        int64_t column = first + q * QUAD;
        if (phase_of(row) == 0 && column >= 0 && column + QUAD <= length) {
            start_copy(to + q, (const quad *)(row + column));
            continue;
        }
#pragma unroll 1
        for (int i = 0; i < QUAD; i++) {
            int64_t source = source_of(column + i, length, f.border);
            if (source >= 0)
                start_copy(&to[q].at[i], row + source);
            else
                to[q].at[i] = 0;
        }
    }
}

// `groups` groups of one row of weights, shared out among `threads`.
DEVICE void fetch_weights(quad *to, const float *row, slots s, int groups, int me, int threads) {
    for (int slot = me; slot < groups * QUAD; slot += threads) {
        if (holds_tap(s, slot))
            start_copy((float *)to + slot, row + (slot - s.first));
        else
            ((float *)to)[slot] = 0;
    }
}

// Stores to[0] to to[3], or as many of them as there is `room` for.
DEVICE void store_quad(float *to, int64_t room, const quad &values) {
    if (room >= QUAD && phase_of(to) == 0) {
        store_chunk(to, pack<float>({values.at[0], values.at[1], values.at[2], values.at[3]}));
        return;
    }
#pragma unroll
    for (int i = 0; i < QUAD; i++)
        if (i < room) to[i] = values.at[i];
}
