// A barrier for all the blocks of a grid, which lets one kernel run a loop that would otherwise be a launch
// for each step. It also sums a number from each block, such as how much work is left: arrivals and the sum
// share a word, so a block learns both from the one load that it is waiting on anyway.
#pragma once

#include "device/ptx/ordered.cuh"
#include "device/rung.cuh"

// Three counters take turns. While slow blocks still read one and fast blocks already add to the next, the
// third can be cleared.
constexpr int TURNS = 3;
DEVICE int turn_after(int turn) { return turn == TURNS - 1 ? 0 : turn + 1; }

constexpr int BLOCK_BITS = 12; // enough to count the blocks of a grid
constexpr unsigned BLOCK_MASK = (1 << BLOCK_BITS) - 1;

struct grid_barrier {
    uint64_t *words; // TURNS of them, zero at the launch
    int turn;
};

// Every thread of the grid makes the call, and then sees all that the others wrote before it. Each block's
// first thread brings its number, and the sum must be below 2^52.
DEVICE uint64_t grid_sum(grid_barrier &barrier, uint64_t of_this_block) {
    __shared__ uint64_t sum;
    uint64_t *word = barrier.words + barrier.turn;
    barrier.turn = turn_after(barrier.turn);
    __syncthreads();
    if (threadIdx.x == 0) {
        if (blockIdx.x == 0) barrier.words[barrier.turn] = 0;
        add_and_release(word, of_this_block << BLOCK_BITS | 1);
        uint64_t seen;
        do seen = load_and_acquire(word);
        while ((seen & BLOCK_MASK) != gridDim.x);
        sum = seen >> BLOCK_BITS;
    }
    __syncthreads();
    return sum;
}

DEVICE bool grid_any(grid_barrier &barrier, bool mine) {
    return grid_sum(barrier, __syncthreads_or(mine) != 0);
}

// A block that waits for one which has no SM yet would wait for ever. A cooperative launch starts all the
// blocks together, or is refused, which uw_call then reports.
template <typename... Parameters>
static void launch_together(const uw_job *job, void (*kernel)(Parameters...), uw_grid grid,
                            typename as_declared<Parameters>::type... arguments) {
    void *addresses[] = {(void *)&arguments...};
    cudaLaunchCooperativeKernel((const void *)kernel, grid.blocks, grid.threads, addresses, grid.shared_bytes,
                                job->stream);
}
