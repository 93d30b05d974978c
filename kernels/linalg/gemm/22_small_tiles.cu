// A small product has only a few large tiles, so most SMs get nothing, and the rest wait for memory at every
// step along K. Here a block has just 16x16 outputs. It fetches hundreds of steps in one go, and its threads
// split them: each of 16 slices of the block computes the whole tile, 4x4 a thread, for a sixteenth of K.
#include "device/gemm/fused.cuh"
#include "device/ptx/cp_async.cuh"
#include "device/strided.cuh"
#include "gemm.cuh"

constexpr int SIDE = 16, SLICES = 16, THREADS = SIDE * SIDE, BK = 416;
constexpr int EXCHANGE_PITCH = THREADS + SIDE;

// 8 more than a multiple of 32 puts neighbouring rows, and the next slice's four steps, in different banks.
static constexpr int pitch_for(int64_t depth) { return ceil_div(depth < BK ? depth : BK, 32) * 32 + 8; }

// A block that takes no more than it needs leaves room for the next kernel's to start early.
static constexpr size_t shared_bytes_for(int pitch) {
    return SIDE * (2 * pitch > EXCHANGE_PITCH ? 2 * pitch : EXCHANGE_PITCH) * sizeof(float);
}

struct tiling {
    divisor across, down;
    int pitch;
};

// Copies `count` floats, which may be any number, and fills up the four with zeros.
DEVICE void start_four(float *to, const float *from, int count, bool aligned) {
    if (aligned && count >= 4) return start_copy((float4 *)to, (const float4 *)from);
#pragma unroll 1
    for (int i = 0; i < 4; i++)
        if (i < count)
            start_copy(to + i, from + i);
        else
            to[i] = 0;
}

// The tile runs as the operand does: [SIDE][pitch] along K, and otherwise [BK][SIDE].
template <bool ALONG_K>
DEVICE void block_start_tile(float *tile, int pitch, const operand<float> &of, int64_t outer, int64_t k,
                             int depth) {
    const float *from = of.data + (ALONG_K ? outer * of.pitch + k : k * of.pitch + outer);
    bool aligned = (uintptr_t)from % sizeof(float4) == 0 && of.pitch % 4 == 0;
    int lines = min(of.outer - outer, (int64_t)SIDE);
    if constexpr (ALONG_K) {
        int line = threadIdx.x / SLICES;
        if (line >= lines) from -= line * of.pitch; // any row will do, as its sums are not stored
#pragma unroll 1
        for (int step = threadIdx.x % SLICES * 4; step < depth; step += SLICES * 4)
            start_four(tile + line * pitch + step, from + line * of.pitch + step, depth - step, aligned);
    } else {
        int line = threadIdx.x % 4 * 4;
#pragma unroll 1
        for (int step = threadIdx.x / 4; step < (depth + 3) / 4 * 4; step += THREADS / 4)
            start_four(tile + step * SIDE + line, from + step * of.pitch + line,
                       step < depth ? lines - line : 0, aligned);
    }
}

// The `i`th of the four rows or columns of the thread at `place`, chosen so that its loads are float4s.
template <bool ALONG_K> DEVICE int line_of(int place, int i) {
    return ALONG_K ? i * 4 + place : place * 4 + i;
}

// To values[line][step], for four of each.
template <bool ALONG_K>
DEVICE void load_square(float (&values)[4][4], const float *tile, int pitch, int place, int step) {
#pragma unroll
    for (int i = 0; i < 4; i++) {
        float4 loaded = *(const float4 *)(tile + (ALONG_K ? line_of<true>(place, i) * pitch + step
                                                          : (step + i) * SIDE + line_of<false>(place, 0)));
        float four[] = {loaded.x, loaded.y, loaded.z, loaded.w};
#pragma unroll
        for (int j = 0; j < 4; j++) (ALONG_K ? values[i][j] : values[j][i]) = four[j];
    }
}

template <bool A_ALONG_K, bool B_ALONG_K, int>
__global__ void __launch_bounds__(THREADS)
    gemm_small_tiles(const __grid_constant__ gemm<float> batch, tiling t) {
    extern __shared__ float4 shared[];
    float *a = (float *)shared, *b = a + SIDE * t.pitch;
    uint32_t member = blockIdx.x, tile_column = divide(member, t.across), tile_row = divide(member, t.down);
    origin tile = {(int64_t)tile_row * SIDE, (int64_t)tile_column * SIDE};
    gemm<float> g = member_of(batch, member);
    int slice = threadIdx.x / SIDE, down = threadIdx.x / 4 % 4, across = threadIdx.x % 4;

    // At the end a thread adds up one of the sums that the threads at its place have.
    int64_t row = tile.row + line_of<A_ALONG_K>(down, slice / 4);
    int64_t column = tile.column + line_of<B_ALONG_K>(across, slice % 4);
    bool has_output = row < g.m && column < g.n;
    wait_for_earlier_kernels();
    float c = has_output && g.c.data ? at(g.c, row, column) : 0;

    float sums[4][4] = {};
    for (int64_t k = 0; k < g.k; k += BK) {
        int depth = min(g.k - k, (int64_t)BK);
        block_start_tile<A_ALONG_K>(a, t.pitch, g.a, tile.row, k, depth);
        block_start_tile<B_ALONG_K>(b, t.pitch, g.b, tile.column, k, depth);
        block_finish_copies();
#pragma unroll 1
        for (int step = slice * 4; step < depth; step += SLICES * 4) {
            float of_a[4][4], of_b[4][4];
            load_square<A_ALONG_K>(of_a, a, t.pitch, down, step);
            load_square<B_ALONG_K>(of_b, b, t.pitch, across, step);
#pragma unroll
            for (int i = 0; i < 64; i++)
                sums[i / 4 % 4][i % 4] += of_a[i / 4 % 4][i / 16] * of_b[i % 4][i / 16];
        }
        __syncthreads();
    }

    auto *exchanged = (float(*)[EXCHANGE_PITCH])shared;
#pragma unroll
    for (int i = 0; i < 16; i++) exchanged[i][threadIdx.x] = sums[i / 4][i % 4];
    __syncthreads();
    float sum = 0;
#pragma unroll
    for (int other = 0; other < SLICES; other++) sum += exchanged[slice][other * SIDE + threadIdx.x % SIDE];
    float value[1][1] = {{g.alpha * sum + (g.c.data ? g.beta * c : 0)}};
    activate_all<float>(g.activation, value);
    if (has_output) at(g.d, row, column) = value[0][0];
}

static void run(const uw_job *job) {
    gemm<float> g = gemm_of<float>(job);
    tiling t = {divisor_of(ceil_div(g.n, SIDE)), divisor_of(ceil_div(g.m, SIDE)), pitch_for(g.k)};
    launch(job, FOR_DIRECTIONS(g, gemm_small_tiles, 0),
           {count_blocks(g, SIDE, SIDE), THREADS, shared_bytes_for(t.pitch)}, g, t);
}

RUNG(gemm_small_tiles) = {
    .name = "small_tiles",
    .idea = "for small f32 products: tiny tiles, with K split inside the block",
    .architectures = UW_ANY_GPU,
    .shared_bytes = shared_bytes_for(pitch_for(BK)),
    .layouts = {UW_ROWS, UW_MATRIX, UW_MATRIX},
    .launch = ONLY_F32(run),
};
