// Only a point's own thread reads the planes behind and in front of it, so those belong in registers. The
// other four neighbours are lines that the block has just loaded, so the L1 cache can stand in for shared
// memory. With no barrier left, a thread starts all of its loads at once. It owns a few planes of a patch:
// a chunk of one row if the rows allow, or else one column of a few rows.
#include "device/columns.cuh"
#include "stencil.cuh"

constexpr int THREADS = 128;

template <int WIDTH> DEVICE floats<float> load(const float *from) {
    return unpack<float>(load_step<float, WIDTH>(from));
}

// The neighbours that exist, from -1 to `count`, of a thread's `count` points along one axis.
struct reach {
    int first, last;
};

DEVICE reach reach_of(int64_t start, int count, int64_t length) {
    return {start > 0 ? -1 : 0, (int)min(length - 1 - start, (int64_t)count)};
}

DEVICE int nearest(reach r, int i) { return i < 0 ? r.first : i > 0 ? min(i, r.last) : 0; }
DEVICE bool is_inner(reach r, int i) { return (i > 0 || r.first < 0) && i < r.last; }

// Left to itself, ptxas spills to fit more blocks. Only the H100's numbers are tuned.
#if __CUDA_ARCH__ == 900
template <int WIDTH> constexpr int BLOCKS_PER_SM = WIDTH > 1 ? 0 : 6;
#else
template <int WIDTH> constexpr int BLOCKS_PER_SM = 3;
#endif

template <int PLANES, int ROWS, int WIDTH>
__global__ void __launch_bounds__(THREADS, BLOCKS_PER_SM<WIDTH>)
    stencil_registers(const sweep s, uint2 boxes) {
    point p = corner_of_block({PLANES, (int)blockDim.y * ROWS, (int)blockDim.x * WIDTH}, boxes);
    p.row += threadIdx.y * ROWS;
    p.column += threadIdx.x * WIDTH;
    wait_for_earlier_kernels();
    if (!is_within(s, p)) return;

    // A neighbour that does not exist is never used, so the nearest point is loaded in its place.
    reach deep = reach_of(p.plane, PLANES, s.planes), down = reach_of(p.row, ROWS, s.rows),
          across = reach_of(p.column, WIDTH, s.columns);
    int64_t plane = s.rows * s.columns;
    const float *x = s.x + offset_of(s, p);
    auto at = [&](int i, int j) { return x + nearest(deep, i) * plane + nearest(down, j) * s.columns; };
    // With a single row, one distance serves both ways, which spares registers.
    int64_t up = (ROWS > 1 ? down.first < 0 : is_inner(down, 0)) ? s.columns : 0;
    star weights = weights_of(s);

    floats<float> own[PLANES + 2][ROWS], results[PLANES][ROWS];
#pragma unroll
    for (int i = -1; i <= PLANES; i++)
#pragma unroll
        for (int j = 0; j < ROWS; j++) own[i + 1][j] = load<WIDTH>(at(i, j));
#pragma unroll
    for (int n = 0; n < PLANES * ROWS; n++) {
        int i = n / ROWS, j = n % ROWS;
        const float *back = own[i][j].at, *here = own[i + 1][j].at, *front = own[i + 2][j].at;
        floats<float> above = j > 0 ? own[i + 1][j - 1] : load<WIDTH>(at(i, 0) - up);
        floats<float> below =
            j < ROWS - 1 ? own[i + 1][j + 1] : load<WIDTH>(ROWS > 1 ? at(i, ROWS) : at(i, 0) + up);
        float before = at(i, j)[across.first], after = at(i, j)[nearest(across, WIDTH)];
#pragma unroll
        for (int k = 0; k < WIDTH; k++) {
            float sum = weigh(weights, {here[k], back[k], front[k], above.at[k], below.at[k],
                                        k > 0 ? here[k - 1] : before, k < WIDTH - 1 ? here[k + 1] : after});
            results[i][j].at[k] =
                is_inner(deep, i) && is_inner(down, j) && is_inner(across, k) ? sum : here[k];
        }
    }
    float *y = s.y + offset_of(s, p);
#pragma unroll
    for (int n = 0; n < PLANES * ROWS; n++)
        if (int i = n / ROWS, j = n % ROWS; i <= deep.last && j <= down.last)
            store_step<float, WIDTH>(y + i * plane + j * s.columns, results[i][j]);
}

// A block is a warp wide, unless the grid is thinner.
template <int PLANES, int ROWS, int WIDTH> static void pass_with(const uw_job *job, sweep s) {
    int across = power_of_two_for(s.columns / WIDTH, WARP);
    int down = power_of_two_for(ceil_div(s.rows, ROWS), THREADS / across);
    box outputs = {PLANES, down * ROWS, across * WIDTH};
    launch(job, stencil_registers<PLANES, ROWS, WIDTH>, {boxes_in(s, outputs), dim3(across, down)}, s,
           boxes_in_plane(s, outputs));
}

static void pass(const uw_job *job, sweep s, int) {
    (has_whole_chunks(s) ? pass_with<8, 1, PER_CHUNK<float>> : pass_with<4, 4, 1>)(job, s);
}

RUNG(stencil_registers) = {
    .name = "registers",
    .idea = "a thread's line of points in registers",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE, UW_DENSE, UW_DENSE},
    .scratch_bytes = spare_grid<1>,
    .launch = ONLY_F32((in_passes<1, pass>)),
};
