// The tiled rungs load from shared memory once per multiplication, and an SM multiplies four times as fast as
// it loads. Here a thread owns a patch of outputs, a quad wide and ROWS high, and keeps the pixels under it
// in registers. It takes four columns of the filter at a time, and slides that window down them: each step
// loads one row of pixels and one group of weights, for 16 * ROWS multiplications.
//
// The filter's size appears only in loop counts, so one kernel serves all sizes. A large filter goes by in
// pieces.
#include "patches.cuh"

constexpr int ROWS = 8, WARPS = 4, BLOCKS_PER_SM = 3;
constexpr int HEIGHT = WARPS * ROWS;
constexpr int PIECE_ROWS = 32, PIECE_GROUPS = 8;
constexpr int PITCH = WARP + PIECE_GROUPS; // quads in a row of the tile
static_assert(PIECE_GROUPS * QUAD <= WARP, "a warp fetches a row of weights at once");

// The registers lie in two banks, even and odd, and a multiply-add stalls if its pixel and its sum share one.
// Each tap moves the pixels along by one register, so even and odd slots have separate sums.
//
// Registers cannot be indexed at run time. So the window is a ring of rows, and the loop is unrolled by one
// turn.
template <bool FULL>
DEVICE void add_columns(quad (&sums)[2][ROWS], const quad *pixels, const quad *weights, int filter_rows,
                        slots s) {
    quad low[ROWS], high[ROWS];
#pragma unroll
    for (int row = 0; row < ROWS - 1; row++) {
        low[row] = pixels[row * PITCH];
        high[row] = pixels[row * PITCH + 1];
    }
    for (;; filter_rows -= ROWS, pixels += ROWS * PITCH, weights += ROWS * PIECE_GROUPS) {
#pragma unroll
        for (int turn = 0; turn < ROWS; turn++) {
            int newest = turn + ROWS - 1;
            low[newest % ROWS] = pixels[newest * PITCH];
            high[newest % ROWS] = pixels[newest * PITCH + 1];
            quad group = weights[turn * PIECE_GROUPS];
#pragma unroll
            for (int slot = 0; slot < QUAD; slot++) {
                if (!FULL && !holds_tap(s, slot)) continue;
#pragma unroll
                for (int row = 0; row < ROWS; row++)
                    add_tap(sums[slot % 2][row], group.at[slot], slot, low[(turn + row) % ROWS],
                            high[(turn + row) % ROWS]);
            }
            if (turn + 1 == filter_rows) return;
        }
    }
}

__global__ void __launch_bounds__(WARPS *WARP, blocks_that_fit(WARPS *WARP, BLOCKS_PER_SM))
    filter2d_register_window(const __grid_constant__ filtering f) {
    extern __shared__ quad tile[];
    __shared__ quad weights[PIECE_ROWS][PIECE_GROUPS];
    corner at = corner_of(f, blockIdx.x, HEIGHT, WIDTH);
    slots all = slots_of(f.across);
    wait_for_earlier_kernels();

    quad sums[2][ROWS] = {};
    for (int top = 0; top < f.down.taps; top += PIECE_ROWS) {
        for (int left = 0; left < all.end; left += PIECE_GROUPS * QUAD) {
            slots s = seen_from(all, left);
            int rows = min(f.down.taps - top, PIECE_ROWS),
                groups = min((s.end + QUAD - 1) / QUAD, PIECE_GROUPS);
            if (top > 0 || left > 0) __syncthreads();
            corner from = {at.image, at.row - f.down.before + top, at.column - f.across.before - s.first};
            fetch_tile<WARPS, PITCH>(tile, f, from, HEIGHT + rows - 1, WARP + groups);
            for (int row = threadIdx.y; row < rows; row += WARPS)
                fetch_weights(weights[row], f.weights + (top + row) * f.across.taps, s, groups, threadIdx.x,
                              WARP);
            block_finish_copies();

            const quad *mine = tile + threadIdx.y * ROWS * PITCH + threadIdx.x;
            for (int group = 0; group < groups; group++) {
                slots of_group = seen_from(s, group * QUAD);
                if (fills_group(of_group))
                    add_columns<true>(sums, mine + group, weights[0] + group, rows, of_group);
                else
                    add_columns<false>(sums, mine + group, weights[0] + group, rows, of_group);
            }
        }
    }

#pragma unroll
    for (int row = 0; row < ROWS; row++)
        for (int i = 0; i < QUAD; i++) sums[0][row].at[i] += sums[1][row].at[i];
    store_patch(f, at, sums[0]);
}

static void run(const uw_job *job) {
    filtering f = filtering_of(job);
    size_t bytes = (HEIGHT + min(f.down.taps, PIECE_ROWS) - 1) * PITCH * sizeof(quad);
    launch(job, filter2d_register_window, {tiles_of(f, HEIGHT, WIDTH), {WARP, WARPS}, bytes}, f);
}

RUNG(filter2d_register_window) = {
    .name = "register_window",
    .idea = "slide a window of pixels through registers",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE, UW_DENSE, UW_DENSE},
    .launch = ONLY_F32(run),
};
