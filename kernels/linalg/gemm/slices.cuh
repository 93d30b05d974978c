// An f32 product with few tiles takes smaller ones, and if K is long, cuts it into slices. Those run as the
// members of a batch, whose outputs go to the workspace, and a second kernel adds them in a fixed order.
#pragma once

#include "device/reduce.cuh"
#include "device/scan.cuh"
#include "words.cuh"

struct slicing {
    bool is_large; // the tile
    int slices, depth;
    double microseconds;
};

// A Rung has ROWS x COLUMNS of d in a cluster, and its step keeps an SM busy for STEP_MICROSECONDS.
template <typename Rung>
static slicing fastest_slicing(const uw_job *job, const gemm<float> &g, bool is_large) {
    constexpr double ADDING_START = 2.5, ADDING = 2.5e-6, WRITING = 7e-5; // the last two for each sum
    int64_t tiles = count_blocks(g, Rung::ROWS, Rung::COLUMNS) * Rung::CLUSTER, steps = ceil_div(g.k, WORDS);
    slicing best = {.microseconds = INFINITY};
    for (int waves = 0; waves <= (is_batch(job) ? 0 : 4); waves++) {
        int64_t each = ceil_div(steps, max(waves * job->gpu.sms / tiles, (int64_t)1)),
                slices = ceil_div(steps, each);
        double time = ceil_div(tiles * slices, job->gpu.sms) *
                      (each * Rung::STEP_MICROSECONDS + WRITING * Rung::BM * Rung::BN);
        if (slices > 1) time += ADDING_START + ADDING * slices * g.m * g.n;
        if (time < best.microseconds) best = {is_large, (int)slices, (int)min(each * WORDS, g.k), time};
    }
    return best;
}

template <typename Large, typename Small> static slicing slicing_of(const uw_job *job, const gemm<float> &g) {
    slicing large = fastest_slicing<Large>(job, g, true), small = fastest_slicing<Small>(job, g, false);
    return large.microseconds <= small.microseconds ? large : small;
}

template <typename Large, typename Small> static size_t bytes_of_slices(const uw_job *job) {
    gemm<float> g = gemm_of<float>(job);
    int slices = slicing_of<Large, Small>(job, g).slices;
    return slices > 1 ? slices * g.m * g.n * sizeof(float) : 0;
}

constexpr int ADDERS = 128, IN_FLIGHT = 16;

// Where there are many slices, a team of lanes shares an output.
static __global__ void add_slices(const __grid_constant__ gemm<float> g, const float *sums, int slices,
                                  int team) {
    unsigned output = (unsigned)thread_in_grid() / team, member = threadIdx.x % team, width = g.n,
             count = g.m * width;
    wait_for_earlier_kernels();
    double total = 0;
    for (int first = member * IN_FLIGHT; output < count && first < slices; first += team * IN_FLIGHT) {
#pragma unroll
        for (int i = first; i < first + IN_FLIGHT; i++) total += i < slices ? sums[i * count + output] : 0;
    }
    total = warp_reduce<plus<double>>(total, team);
    if (output < count && member == 0) write_activated(g, output / width, output % width, total);
}

template <typename Large, typename Small> static void multiply_in_slices(const uw_job *job) {
    gemm<float> g = gemm_of<float>(job);
    slicing plan = slicing_of<Large, Small>(job, g);
    auto multiply = plan.is_large ? Large::multiply : Small::multiply;
    if (plan.slices == 1) return multiply(job, g, 0);
    float *sums = (float *)job->scratch;
    multiply(
        job,
        {{sums, g.n, 1}, {}, g.a, g.b, g.m, g.n, g.k, 1, 0, UW_FUSED_NONE, {plan.slices, 1, {g.m * g.n}}},
        plan.depth);
    int team = power_of_two_for(ceil_div(plan.slices, IN_FLIGHT), WARP);
    launch(job, add_slices, {ceil_div(g.m * g.n * team, ADDERS), ADDERS}, g, sums, plan.slices, team);
}
