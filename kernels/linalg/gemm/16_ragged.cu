// TMA needs rows that start on 16-byte boundaries, so odd operands were first copied. That costs little
// beside a large product, but as much as all of a small or thin one. Here three warpgroups take TMA's place,
// and turns at the stages: they load the aligned chunks around what they need, and shift it into place.
#include "device/shifted.cuh"
#include "top.cuh"

constexpr int PRODUCERS = 3, THREADS = (1 + PRODUCERS) * WARPGROUP, STAGES = 2 * PRODUCERS;
constexpr int ROW_STEP = WARPGROUP / 8, CHUNKS = BOX / ROW_STEP; // a thread's share of a box
typedef ring<BOX, BOX, STAGES> Ring;

// What a thread carries of one box: the same chunk of every ROW_STEPth row.
struct box_share {
    const uint16_t *first;
    int64_t pitch;
    int rows, columns; // from its first value to the operand's edges
    straddle loaded[CHUNKS];
};

template <typename T> DEVICE box_share share_of(const operand<T> &of, int outer, int k, int depth) {
    int row = threadIdx.x % WARPGROUP / 8 + (of.along_k ? outer : k);
    int column = threadIdx.x % 8 * HALVES + (of.along_k ? k : outer);
    return {(const uint16_t *)of.data + row * of.pitch + column, ROW_STEP * of.pitch,
            (of.along_k ? (int)of.outer : depth) - row, (of.along_k ? depth : (int)of.outer) - column};
}

DEVICE bool has_row(const box_share &share, int i) {
    return (i * ROW_STEP < share.rows) & (share.columns > 0);
}

DEVICE void fetch(box_share &share, extent safe) {
#pragma unroll
    for (int i = 0; i < CHUNKS; i++)
        share.loaded[i] = load_straddle(safe, share.first + i * share.pitch, has_row(share, i));
}

// Rows that are ROW_STEP apart have the same phase, whatever the pitch.
DEVICE void deliver(const box_share &share, extent safe, uint32_t box) {
    chunk *to = (chunk *)__cvta_shared_to_generic(
        box + swizzled_offset(threadIdx.x % WARPGROUP / 8, threadIdx.x % 8));
    unsigned missing = 0;
#pragma unroll
    for (int i = 0; i < CHUNKS; i++) {
        to[i * WARPGROUP] = keep_first(
            shifted(share.loaded[i].low, share.loaded[i].high, phase_of(share.first)), share.columns);
        missing |= (has_row(share, i) & !is_straddled_within(safe, share.first + i * share.pitch)) << i;
    }
#pragma unroll 1
    for (int i = 0; missing; i++, missing /= 2)
        if (missing % 2) to[i * WARPGROUP] = load_one_by_one(share.first + i * share.pitch, share.columns);
}

// Two lanes take each row of a box, which may touch two cache lines.
template <typename T> DEVICE void prefetch_box(const operand<T> &of, int outer, int k, int depth) {
    int row = threadIdx.x % WARPGROUP / 2 + (of.along_k ? outer : k), columns = of.along_k ? depth : of.outer;
    int column = min((of.along_k ? k : outer) + (int)threadIdx.x % 2 * (BOX - 1), columns - 1);
    if (row < (of.along_k ? of.outer : depth)) prefetch(of.data + row * of.pitch + column);
}

template <typename T>
__global__ void __launch_bounds__(THREADS, 1)
    gemm_ragged(const __grid_constant__ gemm<T> batch, split by, extent of_a, extent of_b) {
    Ring stages = {dynamic_shared_memory(), dynamic_shared_memory() + Ring::BYTES};
    slice mine = slice_of_block(batch, by, BOX, BOX);
    gemm<T> g = member_of(batch, mine.member);
    int producer = uniform_warp_number() / 4 - 1, first_k = mine.first_k + producer * BK;
    auto prefetch_step = [&](int k) {
        if (k >= mine.end_k) return;
        prefetch_box(g.a, mine.tile.row, k, g.k);
        prefetch_box(g.b, mine.tile.column, k, g.k);
    };
    if (producer >= 0) prefetch_step(first_k);
    open_ring(stages);
    wait_for_earlier_kernels();

    float sums[BOX / 8][4];
    if (producer < 0) {
        consume_tile(stages, batch, 0, sums, mine.end_k - mine.first_k);
    } else {
        stages.stage = producer;
        for (int k = first_k; k < mine.end_k; k += PRODUCERS * BK) {
            box_share a = share_of(g.a, mine.tile.row, k, g.k), b = share_of(g.b, mine.tile.column, k, g.k);
            fetch(a, of_a);
            fetch(b, of_b);
            prefetch_step(k + PRODUCERS * BK);
            wait_until_empty(stages);
            deliver(a, of_a, memory_of(stages));
            deliver(b, of_b, memory_of(stages) + BOX_BYTES);
            fence_before_async_reads();
            warpgroup_sync(producer);
            if (threadIdx.x % WARPGROUP == 0) mbarrier_arrive(full(stages));
            for (int i = 0; i < PRODUCERS; i++) advance(stages);
        }
    }
    add_up_slices<BOX>(batch, by, mine, sums);
}

template <typename T> static void run(const uw_job *job) {
    gemm<T> g = gemm_of<T>(job);
    gemm_plan plan = uw_gemm_plan(job, RAGGED);
    launch_slices(job, gemm_ragged<T>, g, plan,
                  {count_blocks(g, BOX, BOX), THREADS, Ring::BYTES + Ring::BARRIER_BYTES},
                  extent_of(job->tensors[A]), extent_of(job->tensors[B]));
}

RUNG(gemm_ragged) = {
    .name = "ragged",
    .idea = "threads load rows at any address, and shift them into the stages",
    .architectures = UW_SM90,
    .shared_bytes = Ring::BYTES + Ring::BARRIER_BYTES,
    .layouts = {UW_ROWS, UW_MATRIX, UW_MATRIX},
    .objection = cannot_be_mapped,
    .scratch_bytes = scratch_for_parts<RAGGED>,
    .launch = EACH_HALF(run),
};
