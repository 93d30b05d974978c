// Where windows hardly overlap, the separable rung has little work to share and still pays for its two
// passes. With the channels last, the direct rung needs only wider threads: each takes a chunk of channels,
// which all have the same taps.
#include "device/strided.cuh"
#include "pool2d.cuh"

constexpr int THREADS = 128, AT_ONCE = 3;

struct chunk_grid {
    divisor depth, columns, rows;
    unsigned count;
};

// A thread's indices fill several sectors, so the warp trades them until each store writes whole ones.
template <int PER> DEVICE void store_indices(int64_t *indices, int64_t count, const pooled<int> *results) {
    __shared__ __align__(16) int places[THREADS * PER];
#pragma unroll
    for (int w = 0; w < PER; w += 4)
        *(int4 *)&places[threadIdx.x * PER + w] = {results[w].place, results[w + 1].place,
                                                   results[w + 2].place, results[w + 3].place};
    __syncwarp();
    int64_t start = (int64_t)blockIdx.x * THREADS * PER;
#pragma unroll
    for (int n = 0; n < PER / 2; n++) {
        int i = threadIdx.x / WARP * WARP * PER + (n * WARP + threadIdx.x % WARP) * 2;
        int2 pair = *(const int2 *)&places[i];
        if (start + i < count) __stwb((longlong2 *)(indices + start + i), {pair.x, pair.y});
    }
}

template <formula F, typename T>
__global__ void __launch_bounds__(THREADS)
    pool2d_chunks(const __grid_constant__ pooling<T> p, const __grid_constant__ chunk_grid grid) {
    constexpr int PER = PER_CHUNK<T>;
    uint32_t output = blockIdx.x * THREADS + threadIdx.x, number = output;
    int channel = divide(number, grid.depth) * PER, width = p.across.inputs, depth = p.depth;
    taps_inside<int> columns = taps_of<int>(p.across, divide(number, grid.columns));
    taps_inside<int> rows = taps_of<int>(p.down, divide(number, grid.rows));
    const T *image = p.x + (int64_t)number * ((int)p.down.inputs * width * depth) + channel;
    int corner = first_place_of(p, rows, columns);
    if (output >= grid.count) rows.count = 0;
    pooled<int> results[PER];
#pragma unroll
    for (pooled<int> &result : results) result = before_any_tap(F, corner);
    // The taps come one row at a time, so the later rows are sent for at once.
    for (int i = 0; i < rows.count && corner >= 0; i++)
        prefetch(image +
                 (corner + i * p.down.dilation * width + (columns.count - 1) * p.across.dilation) * depth);
    wait_for_earlier_kernels();

#pragma unroll 1
    for (int i = 0; i < rows.count; i++) {
#pragma unroll 1
        for (int j = 0; j < columns.count; j += AT_ONCE) {
            int place = corner + i * p.down.dilation * width + j * p.across.dilation;
            chunk loaded[AT_ONCE];
#pragma unroll
            for (int n = 0; n < AT_ONCE; n++)
                loaded[n] =
                    *(const chunk *)(image +
                                     (place + min(n, columns.count - 1 - j) * p.across.dilation) * depth);
#pragma unroll
            for (int n = 0; n < AT_ONCE; n++) {
                if (j + n >= columns.count) break;
                floats<T> values = unpack<T>(loaded[n]);
#pragma unroll
                for (int w = 0; w < PER; w++)
                    take_tap(F, results[w], values.at[w], place + n * p.across.dilation);
            }
        }
    }

    floats<T> y;
#pragma unroll
    for (int w = 0; w < PER; w++)
        y.at[w] = F == AVERAGE ? results[w].value * (rows.share * columns.share) : results[w].value;
    if (output < grid.count) store_chunk(p.y + (int64_t)output * PER, pack<T>(y));
    if constexpr (F == ARGMAX) store_indices<PER>(p.indices, p.outputs, results);
}

template <typename T> static void run(const uw_job *job) {
    pooling<T> p = pooling_of<T>(job);
    chunk_grid grid = {divisor_of(p.depth / PER_CHUNK<T>), divisor_of(p.across.outputs),
                       divisor_of(p.down.outputs), (unsigned)(p.outputs / PER_CHUNK<T>)};
    launch(job, FOR_FORMULA(p.take, pool2d_chunks, T), {ceil_div(grid.count, THREADS), THREADS}, p, grid);
}

static const char *objection(const uw_job *job) {
    pool_shape shape = pool_shape_of(job, &job->tensors[X]);
    int per_chunk = UW_CHUNK_BYTES / uw_dtype_size(job->dtype);
    if (shape.depth % per_chunk) return "the channels must come last, in whole chunks";
    bool fits =
        padded_image_size(shape, 1) <= INT32_MAX && uw_count(&job->tensors[Y]) / per_chunk <= INT32_MAX;
    return fits ? nullptr : "its coordinates have 32 bits";
}

RUNG(pool2d_chunks) = {
    .name = "chunks",
    .idea = "for channels-last: one thread per 16 bytes of output",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE | UW_ALIGNED, UW_DENSE | UW_ALIGNED, UW_DENSE | UW_ALIGNED},
    .objection = objection,
    .launch = EACH_FLOAT(run),
};
