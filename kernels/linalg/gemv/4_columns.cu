// A matrix that is stored by columns would have to be transposed for the rungs before. Here threads lie side
// by side along y, each with a run of outputs, and the block's height shares out K. Blocks split K too if
// there are few.
#include "runs.cuh"

constexpr int DEPTH = 4, LEAST_ACROSS = 16;

template <typename W, typename V, int WIDTH>
__global__ void __launch_bounds__(THREADS, 2)
    gemv_columns(product<W, V> p, unsigned parts, sum_of<W> *partials, unsigned *counters) {
    __shared__ sum_of<W> of_thread[WIDTH][THREADS + WARP / WIDTH]; // padded against bank conflicts
    unsigned tiles = gridDim.x / parts, tile = blockIdx.x % tiles, part = blockIdx.x / tiles;
    int across = blockDim.x, height = blockDim.y, me = threadIdx.y * across + threadIdx.x;
    int64_t first_row = (int64_t)tile * across * WIDTH, k = (int64_t)part * DEPTH * height + threadIdx.y;
    const W *a =
        p.a + min(first_row + threadIdx.x * WIDTH, p.rows - WIDTH); // spare threads repeat the last run
#pragma unroll
    for (int d = 0; d < DEPTH; d++)
        if (k + d * height < p.length) prefetch(a + (k + d * height) * p.pitch);
    wait_for_earlier_kernels();

    sum_of<W> sums[WIDTH] = {};
#pragma unroll 1
    for (; k < p.length; k += (int64_t)parts * DEPTH * height) {
        chunk weights[DEPTH] = {};
        sum_of<W> x[DEPTH] = {};
#pragma unroll
        for (int d = 0; d < DEPTH; d++) {
            if (k + d * height >= p.length) continue;
            weights[d] = load_run<W, WIDTH>(a + (k + d * height) * p.pitch);
            x[d] = p.x[k + d * height];
        }
#pragma unroll
        for (int d = 0; d < DEPTH; d++)
#pragma unroll
            for (int i = 0; i < WIDTH; i++) sums[i] += element_of<W>(weights[d], i) * x[d];
    }
#pragma unroll
    for (int i = 0; i < WIDTH; i++) of_thread[i][me] = sums[i];
    __syncthreads();

    int outputs = min((int64_t)across * WIDTH, p.rows - first_row);
#pragma unroll 1
    for (int i = me; i < outputs; i += THREADS) {
        sum_of<W> sum = 0;
        for (int y = 0; y < height; y++) sum += of_thread[i % WIDTH][y * across + i / WIDTH];
        if (parts == 1)
            finish(p, first_row + i, sum);
        else
            partials[part * p.rows + first_row + i] = sum;
    }
    if (parts == 1 || !is_last_block(counters + tile, parts)) return;
#pragma unroll 1
    for (int i = me; i < outputs; i += THREADS) {
        sum_of<W> sum = 0;
#pragma unroll 8
        for (part = 0; part < parts; part++) sum += partials[part * p.rows + first_row + i];
        finish(p, first_row + i, sum);
    }
}

struct tiling {
    bool in_chunks;
    dim3 threads;
    int64_t tiles;
    int parts;
};

static tiling tiling_of(const uw_job *job) {
    uw_tensor stored = uw_transposed(job->tensors[A]);
    int width = UW_CHUNK_BYTES / uw_dtype_size(job->dtype);
    bool in_chunks = moves_in_runs(&stored, width);
    int64_t runs = stored.shape[1] / (in_chunks ? width : 1), steps = ceil_div(stored.shape[0], DEPTH);
    unsigned height =
        power_of_two_for(steps, THREADS / power_of_two_for(runs, in_chunks ? LEAST_ACROSS : WARP));
    int64_t tiles = ceil_div(runs, THREADS / height);
    return {in_chunks, {THREADS / height, height}, tiles, parts_for(job, tiles, steps / height)};
}

static size_t scratch_bytes(const uw_job *job) {
    int parts = tiling_of(job).parts;
    return parts > 1 ? parts * job->tensors[Y].shape[0] * sizeof(float) : 0;
}

template <typename W, typename V> static void run(const uw_job *job) {
    tiling t = tiling_of(job);
    launch(job, t.in_chunks ? gemv_columns<W, V, PER_CHUNK<W>> : gemv_columns<W, V, 1>,
           {t.tiles * t.parts, t.threads}, product_of<W, V>(job, 1), t.parts, (sum_of<W> *)job->scratch,
           job->counters);
}

RUNG(gemv_columns) = {
    .name = "columns",
    .idea = "for a matrix stored by columns: threads side by side along y",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE, UW_COLUMNS, UW_DENSE, UW_STRIDED, UW_DENSE},
    .scratch_bytes = scratch_bytes,
    .launch = EACH_PRODUCT(run),
};
