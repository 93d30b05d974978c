// What a draw is. Each kept logit gets noise of its own, and the greatest sum wins. With Gumbel noise, that
// is a draw from the softmax. The noise is a hash of the token, so any thread can work it out, in any order.
#pragma once

#include "device/ptx/math.cuh"
#include "device/reduce.cuh"
#include "device/rung.cuh"
#include "device/scan.cuh"
#include "sample.h"

// A value and its token in one integer. The greater value has the greater place, and of equal values the
// lower token does. NaN is above infinity.
typedef uint64_t place;

constexpr place NOWHERE = 0; // below -inf
constexpr uint32_t SIGN = 0x80000000;

DEVICE place place_of(float value, uint32_t token) {
    uint32_t bits = __float_as_uint(value + 0.0f); // the sum makes -0 into 0, and any NaN a positive one
    ON_AMD(if (value != value) bits = ~SIGN);      // there, a NaN keeps its sign
    return (place)(bits ^ ((int32_t)bits >> 31 | SIGN)) << 32 | ~token;
}

DEVICE uint32_t token_in(place at) { return ~(uint32_t)at; }

DEVICE float value_in(place at) {
    uint32_t key = at >> 32;
    return __uint_as_float(key & SIGN ? key ^ SIGN : ~key);
}

DEVICE place higher(place a, place b) { return max(a, b); }

// From sm_80, one instruction reduces 32 bits over a warp, in place of five shuffles.
DEVICE place highest_in_warp(place at) {
#if __CUDA_ARCH__ >= 800
    uint32_t high = __reduce_max_sync(ALL_LANES, (uint32_t)(at >> 32));
    return (place)high << 32 | __reduce_max_sync(ALL_LANES, at >> 32 == high ? (uint32_t)at : 0);
#else
    return warp_reduce<higher>(at);
#endif
}

// One row's parameters.
struct rules {
    float temperature; // 0 if greedy
    float sharpness;   // log2(e) / temperature
    uint32_t top_k;    // 0 if it keeps all
    float top_p;       // 1 if it keeps all
    uint2 key;         // of the noise
};

// The output function of Steele, Lea and Flood's SplitMix64.
DEVICE uint64_t split_mix(uint64_t x) {
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
    x = (x ^ x >> 27) * 0x94D049BB133111EB;
    return x ^ x >> 31;
}

DEVICE uint32_t random_bits(uint2 key, uint32_t token) {
    uint32_t x = token * 0x9E3779B9 + key.x;
    x = (x ^ x >> 16) * 0x85EBCA6B;
    x = (x ^ x >> 13 ^ key.y) * 0xC2B2AE35;
    return x ^ x >> 16;
}

// log2(x) in one instruction. Near 1 its error is 2^-22, however small the result.
DEVICE float fast_log2(float x) {
    ON_NVIDIA(asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(x)));
    ON_AMD(x = __builtin_amdgcn_logf(x));
    return x;
}

// logit + temperature * Gumbel noise, which is -ln(-ln(1 - u)). The winner nearly always has a tiny u, which
// 1 - u would round away, so there the series stands in.
DEVICE float score_of(const rules &row, float logit, uint32_t token) {
    constexpr float LN_2 = 1 / LOG2_E, STEP = 0x1.fffffep-33f; // just under 2^-32, so that u stays under 1
    float u = fmaf(random_bits(row.key, token), STEP, STEP / 2);
    float series = fmaf(fmaf(u, 1 / 3.0f, 0.5f), u * u, u), logarithm = -LN_2 * fast_log2(1 - u);
    return fmaf(-LN_2 * row.temperature, fast_log2(u < 0x1p-6f ? series : logarithm), logit);
}

// exp((logit - top) / temperature). A NaN comes only from infinities, and then the weights do not matter.
DEVICE float weight_of(const rules &row, float logit, float top) {
    return fast_exp2((logit - top) * row.sharpness);
}

// Weights are added as integers, whose sum is the same in any order. The row's greatest logit has 2^32.
typedef uint64_t mass;

DEVICE mass as_mass(float weight) { return __float2ull_rn(fmaxf(weight, 0) * 0x1p32f); }

DEVICE mass total_in_warp(mass mine) {
#if __CUDA_ARCH__ >= 800
    constexpr int PART = 22; // bits, which leave room for the carries
    mass total = 0;
#pragma unroll
    for (int shift = 0; shift < 64; shift += PART)
        total += (mass)__reduce_add_sync(ALL_LANES, (uint32_t)(mine >> shift) % (1 << PART)) << shift;
    return total;
#else
    return warp_reduce<plus<mass>>(mine);
#endif
}

// top_p keeps a token if the mass above it is less than this. It always keeps the greatest.
DEVICE mass mass_limit(const rules &row, mass total) {
    return max((mass)__float2ull_rn(fmaxf(row.top_p, 0) * total), (mass)1);
}

template <typename T> struct per_row {
    T *first; // NULL if absent
    int64_t stride;
};

template <typename T> DEVICE T of_row(per_row<T> values, int64_t row, T absent) {
    return values.first ? values.first[row * values.stride] : absent;
}

struct batch {
    per_row<int32_t> tokens, top_k, position;
    per_row<float> temperature, top_p;
    per_row<int64_t> seed;
    int64_t rows, pitch;
    uint32_t vocabulary;
};

DEVICE rules rules_of(const batch &b, int64_t row) {
    constexpr float COLDEST = 1e-20f, HOTTEST = 1e20f; // between these, no product overflows
    constexpr uint64_t GOLDEN = 0x9E3779B97F4A7C15;
    float temperature = of_row(b.temperature, row, 0.0f), top_p = of_row(b.top_p, row, 1.0f);
    int32_t top_k = of_row(b.top_k, row, 0);
    uint32_t position = of_row(b.position, row, 0);
    uint64_t seed = of_row(b.seed, row, (int64_t)0);
    if (!(temperature > COLDEST) || top_k == 1) return {.top_p = 1};
    temperature = fminf(temperature, HOTTEST);
    uint64_t key = split_mix(split_mix(seed + GOLDEN) + GOLDEN * position);
    return {temperature,
            LOG2_E / temperature,
            top_k > 0 && (uint32_t)top_k < b.vocabulary ? (uint32_t)top_k : 0,
            top_p < 1 ? top_p : 1,
            {(uint32_t)key, (uint32_t)(key >> 32)}};
}

DEVICE void write_token(const batch &b, int64_t row, place winner) {
    if (threadIdx.x == 0) b.tokens.first[row * b.tokens.stride] = token_in(winner);
}

template <typename T> static per_row<T> per_row_of(const uw_job *job, int tensor) {
    return {job->tensors[tensor].dtype ? data<T>(job, tensor) : nullptr, job->tensors[tensor].strides[0]};
}

static batch batch_of(const uw_job *job) {
    uw_rows rows = uw_rows_of(&job->tensors[LOGITS]);
    return {per_row_of<int32_t>(job, TOKENS),
            per_row_of<int32_t>(job, TOP_K),
            per_row_of<int32_t>(job, POSITION),
            per_row_of<float>(job, TEMPERATURE),
            per_row_of<float>(job, TOP_P),
            per_row_of<int64_t>(job, SEED),
            rows.count,
            rows.pitch,
            (uint32_t)rows.length};
}

// Returns a job without a repetition penalty as it is. Otherwise it writes penalised logits at the start of
// the scratch, and returns `penalised`, which has those and the rest of the scratch.
const uw_job *after_penalty(const uw_job *job, uw_job *penalised);
size_t bytes_to_penalise(const uw_job *job);
