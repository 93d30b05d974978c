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

    FORMULA chunk load_chunk(const char *row, int64_t column) const {
        constexpr int N = PER_CHUNK<T>;
        if (!mask) return {};
        if (step == 1 && !boolean) return load_anywhere((const T *)row + column);
        uint64_t bytes = 0;
        if (step == 1 && (uintptr_t)(row + column) % N == 0) {
            bytes = N == 8 ? *(const uint64_t *)(row + column) : *(const uint32_t *)(row + column);
        } else if (boolean) {
            for (int e = 0; e < N; e++) bytes |= (uint64_t)(uint8_t)row[(column + e) * step] << 8 * e;
        } else {
            chunk_of<T> gathered;
            for (int e = 0; e < N; e++) gathered.at[e] = ((const T *)row)[(column + e) * step];
            return gathered.whole;
        }
        floats<T> values;
        for (int e = 0; e < N; e++) values.at[e] = bytes >> 8 * e & 0xff ? 0 : -INFINITY;
        return pack<T>(values);
    }

    // What is masked out stays out, even if it is NaN.
    FORMULA float score(const point &at) const {
        return at.in[1] == -INFINITY ? -INFINITY : fmaf(at.in[0], scale, at.in[1]);
    }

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
    return formula;
}
