// A warp's finished band of outputs, rounded to 16 bits and so in half the registers. It can wait there while
// the warp starts its next tile, and leave through the outbox in pieces of 16x64.
#pragma once

#include "device/gemm/feeds.cuh"
#include "device/gemm/tma_output.cuh"
#include "device/shifted.cuh"

template <int TILES> struct parcel {
    static constexpr int PIECES = (TILES + 7) / 8;
    uint32_t pairs[TILES][2];
    place band;
    int sent = PIECES;
};

// TMA can store only to rows that start and end on 16-byte boundaries.
struct destination {
    CUtensorMap map;
    bool is_mapped;
};

static inline destination destination_of(const uw_job *job, const uw_tensor &d) {
    if (!uw_has_layout(&d, UW_ROWS | UW_ALIGNED) || !rows_are_whole_chunks(&d)) return {};
    return {batch_map(job, d, 16), true};
}

// Registers cannot be indexed, so each piece has code of its own.
template <int PIECE = 0, int TILES> DEVICE void fill_with_next_piece(uint32_t slot, const parcel<TILES> &p) {
    if constexpr (PIECE + 1 < parcel<TILES>::PIECES)
        if (p.sent != PIECE) return fill_with_next_piece<PIECE + 1>(slot, p);
#pragma unroll
    for (int tile = 8 * PIECE; tile < 8 * PIECE + 8 && tile < TILES; tile += 2)
        fill_slot(slot, tile % 8,
                  {p.pairs[tile][0], p.pairs[tile][1], p.pairs[tile + 1][0], p.pairs[tile + 1][1]});
}

template <typename T, int TILES> DEVICE void wrap(parcel<TILES> &p, place band, float (&outputs)[TILES][4]) {
#pragma unroll
    for (int i = 0; i < 2 * TILES; i++)
        p.pairs[i / 2][i % 2] = pack_pair<T>(outputs[i / 2][i % 2 * 2], outputs[i / 2][i % 2 * 2 + 1]);
    p.band = band;
    p.sent = 0;
}

// Eight lanes take a row, and the one 8 below it, which has the same phase and swizzle. Each shifts the
// slot's values to fit an aligned chunk of d, and stores a stray from before the first such chunk and one
// from after the last.
DEVICE void store_slot(uint16_t *d, int64_t pitch, int rows, int columns, uint32_t slot) {
    const char *values = (const char *)__cvta_shared_to_generic(slot);
    unsigned lane;
    asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane)); // read afresh, as no register is free to keep it
    int own = lane % 8;
    d += lane / 8 * pitch;
#pragma unroll 1
    for (int row = lane / 8; row < 8; row += WARP / 8, d += WARP / 8 * pitch) {
        int head = -phase_of(d) & (HALVES - 1), tail = head + (max(columns - head, 0) & -HALVES) + own;
        auto place_of = [&](int column) {
            return values + swizzled_offset(row, (unsigned)column / HALVES % 8) + (column & (HALVES - 1)) * 2;
        };
#pragma unroll
        for (int down = 0; down < 16; down += 8) {
            auto read = [&]<typename Value>(Value, int column) {
                return *(const Value *)(place_of(column) + down * UW_BOX_BYTES);
            };
            chunk whole = shifted(read(chunk(), own * HALVES), read(chunk(), (own + 1) * HALVES), head);
            uint16_t *to = d + down * pitch;
            int length = row + down < rows ? columns : 0;
            if (head + (own + 1) * HALVES <= length) store_chunk(to + head + own * HALVES, whole);
            if (own < min(head, length)) to[own] = read(uint16_t(), own);
            if (tail < length) to[tail] = read(uint16_t(), tail);
        }
    }
}

template <typename T, int TILES>
DEVICE void send_piece(parcel<TILES> &p, outbox &box, const gemm<T> &g, const destination &to) {
    uint32_t slot = next_slot(box);
    fill_with_next_piece(slot, p);
    int column = p.band.column + BOX * p.sent, width = min(8 * TILES - BOX * p.sent, BOX);
    bool by_tma = to.is_mapped && width == BOX;
    p.sent++;
    if (by_tma) fence_before_async_reads();
    __syncwarp();
    if (!by_tma && column < (int)g.n)
        store_slot((uint16_t *)g.d.data + p.band.outer * g.batch.d[0] + p.band.inner * g.batch.d[1] +
                       p.band.row * g.d.row_stride + column,
                   g.d.row_stride, min((int)g.m - p.band.row, 16), min((int)g.n - column, width), slot);
    if (threadIdx.x % WARP == 0) {
        if (by_tma) tma_store(&to.map, {column, p.band.row, p.band.inner, p.band.outer}, slot);
        tma_store_commit();
    }
}

template <typename T, int TILES>
DEVICE void send_the_rest(parcel<TILES> &p, outbox &box, const gemm<T> &g, const destination &to) {
#pragma unroll 1
    while (p.sent < p.PIECES) send_piece(p, box, g, to);
}
