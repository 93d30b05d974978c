// From pages to tiles in shared memory, and the mask on the scores that come of them. Eight lanes copy 128
// bytes of a row at a time, and take RUN neighbouring keys, which usually lie in one page.
#pragma once

#include "merge.cuh"

#include "device/attention/mma_steps.cuh"
#include "device/ptx/cp_async.cuh"

// The keys that a thread copies, and the page of the first. It is looked up a step early, to hide the wait.
struct key_run {
    int first, page;
};

// Keys from `end` on have no page, and stand in page 0.
DEVICE key_run look_up(const paged_batch &b, const query_tile &tile, int first, int end) {
    return {first, first < end ? listed_page(b, tile.of.number, first) : 0};
}

// Starts copying this lane's chunks of a row, of which chunk c goes to `slot(i, c)`. Columns past head_dim,
// and a row that is not `wanted`, become zeros.
template <int D, bool ONCE = false, typename Slot>
DEVICE void request_row(const paged_batch &b, const uint16_t *row, bool wanted, int i, Slot slot) {
#pragma unroll
    for (int first = 0; first < D / 8; first += 8) {
        int c = first + threadIdx.x % 8;
        copy_chunk_async_if<ONCE>(wanted && 8 * c < b.head_dim, slot(i, c), row + min(8 * c, b.head_dim - 8));
    }
}

// The same for a head of any size, unless the rung takes only WHOLE chunks. A row that cp.async cannot take
// goes through registers, and is waited for.
template <int D, bool ONCE, bool WHOLE, typename Slot>
DEVICE void request_any_row(const paged_batch &b, const uint16_t *row, bool wanted, int i, Slot slot) {
    if (WHOLE || has_whole_chunks(b)) {
        request_row<D, ONCE>(b, row, wanted, i, slot);
    } else {
#pragma unroll 1
        for (int c = threadIdx.x % 8; c < D / 8; c += 8)
            store_shared(slot(i, c), wanted && 8 * c < b.head_dim ? load_by_value(b, row, 8 * c) : chunk{});
    }
}

template <int D, int ROWS, int THREADS, bool WHOLE = false, typename Slot>
DEVICE void request_queries(const paged_batch &b, const query_tile &tile, Slot slot) {
#pragma unroll 1
    for (int row = threadIdx.x % THREADS / 8; row < ROWS; row += THREADS / 8)
        request_any_row<D, false, WHOLE>(b, row_of<uint16_t>(b.q, row_in(b, tile, row)), true, row, slot);
}

// Keys from `end` on become zeros. They get no weight, but zero times the NaN of an unused slot would be NaN.
template <int D, int RUN, bool ONCE, bool WHOLE, typename Slot>
DEVICE void request_row_by_row(const paged_batch &b, const strided_rows &cache, const query_tile &tile,
                               key_run run, int end, Slot slot) {
#pragma unroll 1
    for (int i = 0, key = run.first; i < RUN; i++, key++) {
        int page = checked_page(b, 1 << b.page_shift >= RUN ? run.page : look_up(b, tile, key, end).page);
        request_any_row<D, ONCE, WHOLE>(b, row_of<uint16_t>(cache, page, tile.kv_head, slot_of(b, key)),
                                        key < end, i, slot);
    }
}

// The same, with one address for the run if it lies in one page.
template <int D, int RUN, bool ONCE = false, typename Slot>
DEVICE void request_run(const paged_batch &b, const strided_rows &cache, const query_tile &tile, key_run run,
                        int end, Slot slot) {
    if (1 << b.page_shift < RUN || !has_whole_chunks(b))
        return request_row_by_row<D, RUN, ONCE, false>(b, cache, tile, run, end, slot);
    const uint16_t *row =
        row_of<uint16_t>(cache, checked_page(b, run.page), tile.kv_head, slot_of(b, run.first));
#pragma unroll
    for (int i = 0; i < RUN; i++)
        request_row<D, ONCE>(b, row + i * cache.slot_stride, run.first + i < end, i, slot);
}

// How many keys each of a lane's two rows sees, in a band of 16 rows.
struct keys_seen {
    int at[2];
};

DEVICE keys_seen seen_from_band(const paged_batch &b, const query_tile &tile, int first_row) {
    return {row_in(b, tile, first_row + fragment_row(0)).keys,
            row_in(b, tile, first_row + fragment_row(2)).keys};
}

template <int N> DEVICE void hide_unseen(float (&scores)[N][4], keys_seen seen, int first_key) {
#pragma unroll
    for (int i = 0; i < 4 * N; i++)
        if (fragment_column(i / 4, i % 4) >= seen.at[i % 4 / 2] - first_key) scores[i / 4][i % 4] = -INFINITY;
}

// Leaves the first `rows` of a band's 16 at `part_at(row)`.
template <int D, typename PartAt>
DEVICE void store_band_as_parts(const float (&outputs)[D / 8][4], softmax_result result, int rows,
                                PartAt part_at) {
#pragma unroll
    for (int half = 0; half < 2; half++) {
        if (fragment_row(2 * half) >= rows) continue;
        float *part = part_at(fragment_row(2 * half)), by = result.normaliser.at[half];
#pragma unroll
        for (int n = 0; n < D / 8; n++)
            *(float2 *)(part + fragment_column(n, 0)) = {outputs[n][2 * half] * by,
                                                         outputs[n][2 * half + 1] * by};
        if (fragment_column(0, 0) == 0) part[D] = result.lse[half];
    }
}
