// Tensor maps that end where a sequence ends, so that TMA reads zeros past it and drops what is written
// there.
//
// A packed tensor has no batch axis to do that. As in Triton's ragged descriptors, each sequence is made the
// last rows of a batch of FAR rows, and the batch axis steps by one row, to where the sequence ends. That is
// FAR rows too far. TMA needs a valid base and positive strides, so a fifth axis steps back, by wrapping
// around 2^64.
#pragma once

#include "device/attention/sequences.cuh"
#include "device/ptx/tma_images.cuh"

constexpr int FAR = 1 << 30;

static inline CUtensorMap head_map(const uw_job *job, const attention &a, uw_tensor tensor, int box_rows) {
    constexpr int64_t WRAP_BYTES = 1LL << 34; // FAR of these are 2^64
    int box[] = {1, 1, 1, box_rows};
    if (!a.offsets.data) return uw_box_map(job, &tensor, box + 1);
    int64_t rows = tensor.shape[ROW_AXIS], wrap = WRAP_BYTES / uw_dtype_size(tensor.dtype);
    int64_t pitch = rows > 1 ? tensor.strides[ROW_AXIS] : (int)UW_CHUNK_BYTES;
    uw_tensor ragged = {tensor.data,
                        tensor.dtype,
                        5,
                        {FAR + 1, rows + 1, tensor.shape[HEAD_AXIS], FAR, tensor.shape[SIZE_AXIS]},
                        {(-pitch) & (wrap - 1), pitch, tensor.strides[HEAD_AXIS], pitch, 1}};
    return uw_box_map(job, &ragged, box);
}

// The coordinates of a sequence's first row.
DEVICE int4 corner_of(const attention &a, const sequence &s, side of, int head) {
    int first = of == QUERIES ? s.first_query : s.first_key, rows = of == QUERIES ? s.queries : s.keys;
    return a.offsets.data ? int4{0, FAR - rows, head, first + rows} : int4{0, 0, head, s.batch};
}

DEVICE int4 moved(int4 corner, int rows, int columns = 0) {
    return {corner.x + columns, corner.y + rows, corner.z, corner.w};
}

DEVICE bool is_packed(int4 corner) { return corner.y >= 2 * LONGEST_SEQUENCE; }

DEVICE void load_box(uint32_t to, const CUtensorMap *map, int4 corner, uint32_t barrier) {
    is_packed(corner) ? tma_load(to, map, corner, FAR, barrier) : tma_load(to, map, corner, barrier);
}

DEVICE void store_box(const CUtensorMap *map, int4 corner, uint32_t from) {
    is_packed(corner) ? tma_store(map, corner, FAR, from) : tma_store(map, corner, from);
}
