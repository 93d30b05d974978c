// The softmax of x * scale + mask, as in attention. The mask is broadcast, and may be of bytes, so the
// formula loads it itself. A false byte arrives as -inf and a true one as 0.
#pragma once

#include "device/rows/slice.cuh"
#include "device/strided.cuh"
#include "softmax.cuh"

template <typename T> struct masked_softmax {
    typedef T element;
    typedef exp_sum summary;
    static constexpr int INPUTS = 2, VECTORS = 0, OUTPUTS = 1;
    bool log, boolean;
    float scale;
    const char *mask; // or null
    int64_t step;     // in elements
    walk<1> mask_rows;

    static FORMULA summary nothing() { return {LOWEST, 0}; }
    static FORMULA summary merge(summary a, summary b) { return merge_exp_sums(a, b); }

    FORMULA const char *begin(uint64_t row) const {
        int64_t offset = 0;
#pragma unroll 1
        for (int axis = 0; axis < mask_rows.rank; axis++)
            offset += divide(row, mask_rows.lengths[axis]) * mask_rows.strides[axis][0];
        return mask + offset * (boolean ? 1 : sizeof(T));
    }

    FORMULA float load_element(const char *row, int64_t column) const {
        if (!mask) return 0;
        if (boolean) return row[column * step] ? 0 : -INFINITY;
        return ((const T *)row)[column * step];
    }

    // Bytes of 0 and 1 become -inf and 0, by one multiplication for each word.
    static FORMULA chunk penalties_of(chunk bytes) {
        constexpr uint32_t ALL = MINUS_INFINITIES<T>, ONE = sizeof(T) == 4 ? ALL : ALL & 0xffff;
        uint32_t words[4];
        for (int w = 0; w < 4; w++)
            words[w] = ALL - ONE * (sizeof(T) == 4
                                        ? bytes.x >> 8 * w & 1
                                        : __byte_perm(w < 2 ? bytes.x : bytes.y, 0, w % 2 ? 0x4342 : 0x4140) &
                                              0x10001);
        return {words[0], words[1], words[2], words[3]};
    }

    template <int CHUNKS>
    FORMULA void load_chunks(const char *row, slice_place at, chunk (&chunks)[CHUNKS]) const {
        constexpr int N = PER_CHUNK<T>;
        auto load_with = [&](auto load) {
#pragma unroll
            for (int c = 0; c < CHUNKS; c++)
                chunks[c] = holds_chunk(at, c) ? load(column_of_chunk(at, c, N)) : chunk{};
        };
        const char *bytes = row + at.origin;
        const T *numbers = (const T *)row + at.origin;
        if (step == 1 && boolean && (uintptr_t)(bytes + at.first) % N == 0) {
            load_with([&](unsigned column) {
                uint2 words =
                    N == 8 ? *(const uint2 *)(bytes + column) : uint2{*(const uint32_t *)(bytes + column)};
                return chunk{words.x, words.y};
            });
            for (chunk &c : chunks) c = penalties_of(c);
        } else if (step == 1 && !boolean) {
            load_with([&](unsigned column) { return load_anywhere(numbers + column); });
        } else {
            load_with([&](unsigned column) { return mask ? gather(row, at.origin + column) : chunk{}; });
        }
    }

    // Each turn shifts one more element in at the top.
    FORMULA chunk gather(const char *row, int64_t column) const {
        chunk all = {};
#pragma unroll 2
        for (int e = 0; e < PER_CHUNK<T>; e++) {
            constexpr int BITS = 8 * sizeof(T);
            uint32_t next = pack<T>(all_equal_to<T>(load_element(row, column + e))).x;
            all = {__funnelshift_rc(all.x, all.y, BITS), __funnelshift_rc(all.y, all.z, BITS),
                   __funnelshift_rc(all.z, all.w, BITS), __funnelshift_rc(all.w, next, BITS)};
        }
        return all;
    }

    FORMULA float score(const point &at) const { return fmaf(at.in[0], scale, at.in[1]); }

    template <typename Share> FORMULA summary summarise(const char *, const Share &mine) const {
        summary of_mine = nothing();
        for_each(mine, [&](const point &at) { of_mine.max = fmaxf(of_mine.max, score(at)); });
        for_each(mine, [&](const point &at) { of_mine.sum += exp_below(score(at), of_mine.max); });
        return of_mine;
    }

    // A row that the mask hides completely gives zeros.
    FORMULA normaliser finish(const char *, summary all, bool) const {
        return normaliser_of({all.max, mask && all.sum == 0 ? 1 : all.sum}, log);
    }
    FORMULA void write(normaliser by, const point &at, float *y) const { *y = normalise(score(at), by, log); }
};

template <typename T> constexpr bool LOADS_LAST_INPUT<masked_softmax<T>> = true;

template <typename T> static masked_softmax<T> masked_softmax_of(const uw_job *job) {
    uw_tensor mask = job->tensors[MASK];
    masked_softmax<T> formula = {job->options[LOG] != 0, mask.dtype == UW_BOOL, (float)job->options[SCALE]};
    if (mask.dtype == UW_NO_DTYPE) return formula;
    formula.mask = (const char *)mask.data;
    formula.step = mask.rank ? mask.strides[--mask.rank] : 0;
    formula.mask_rows = walk_over<1>(&mask, 1);
    walk<1> &path = formula.mask_rows; // the outer axes along which the mask repeats need no division
    while (path.rank > 0 && (path.strides[path.rank - 1][0] == 0 || path.lengths[path.rank - 1].value == 1))
        path.rank--;
    return formula;
}
