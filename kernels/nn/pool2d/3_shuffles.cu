// The separable rung reads its input one element at a time, and passes every value through shared memory.
// Most networks keep the width or halve it, and then both can go. A thread loads aligned quads and pools them
// down. To pool across, the warp slides its whole row past the outputs, one element and one shuffle for each
// tap.
#include "device/strided.cuh"
#include "pool2d.cuh"

constexpr int THREADS = 128, ROWS = 4;
constexpr int MOST_HALO = WARP / 2;

// The quads of a band of ROWS rows, and then those of the next, are numbered as one sequence. A warp takes 32
// of them: the `useful` ones that it pools, and a halo on each side.
struct warp_strips {
    int left, useful;
    divisor quads, bands; // of a row, and of an image
    int count;
};

template <formula F> DEVICE void take_quad(quad<float> &so_far, quad<float> values) {
#pragma unroll
    for (int w = 0; w < QUAD; w++)
        so_far.at[w] = F == AVERAGE ? so_far.at[w] + values.at[w] : max_or_nan(so_far.at[w], values.at[w]);
}

// Takes in the `taps` nearest elements on one side. A lane at that end of its row brings in `nothing`.
template <formula F, bool LEFT>
DEVICE void take_side(quad<float> *results, const quad<float> *columns, int taps, bool at_end,
                      float nothing) {
    quad<float> sliding[ROWS];
#pragma unroll
    for (int i = 0; i < ROWS; i++) sliding[i] = columns[i];
#pragma unroll 1
    for (int tap = 0; tap < taps; tap++) {
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
            const float *old = sliding[i].at;
            float next = LEFT ? __shfl_up_sync(ALL_LANES, old[3], 1) : __shfl_down_sync(ALL_LANES, old[0], 1);
            if (at_end) next = nothing;
            sliding[i] =
                LEFT ? quad<float>{next, old[0], old[1], old[2]} : quad<float>{old[1], old[2], old[3], next};
            take_quad<F>(results[i], sliding[i]);
        }
    }
}

template <formula F, typename T>
__global__ void __launch_bounds__(THREADS)
    pool2d_shuffles(const __grid_constant__ pooling<T> p, const __grid_constant__ warp_strips s) {
    constexpr float NOTHING = F == AVERAGE ? 0 : -INFINITY;
    int in_strip = threadIdx.x % WARP - s.left,
        mine = (blockIdx.x * (THREADS / WARP) + threadIdx.x / WARP) * s.useful + in_strip;
    uint32_t image = max(min(mine, s.count - 1), 0);
    int column = divide(image, s.quads) * QUAD, first_row = divide(image, s.bands) * ROWS;
    int height = p.down.inputs, width = p.across.inputs, top = first_row * p.down.stride - p.down.padding;
    const T *x = p.x + (int64_t)image * (height * width) + column;
    auto row_at = [&](int row) { return bytes_after(x, row * width * (uint32_t)sizeof(T)); };
    wait_for_earlier_kernels();

    quad<float> columns[ROWS], results[ROWS];
#pragma unroll
    for (quad<float> &values : columns) values = {NOTHING, NOTHING, NOTHING, NOTHING};
#pragma unroll 1
    for (int row = top; row < top + p.down.taps; row++) {
        quad<float> loaded[ROWS];
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            loaded[i] = load_quad(row_at(max(min(row + i * p.down.stride, height - 1), 0)));
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            if ((unsigned)(row + i * p.down.stride) < height) take_quad<F>(columns[i], loaded[i]);
    }
#pragma unroll
    for (int i = 0; i < ROWS; i++) results[i] = columns[i];
    take_side<F, true>(results, columns, p.across.padding, column == 0, NOTHING);
    take_side<F, false>(results, columns, p.across.taps - 1 - p.across.padding, column + QUAD == width,
                        NOTHING);

    if (in_strip < 0 || in_strip >= s.useful || mine >= s.count) return;
    int rows = p.down.outputs, pitch = p.across.outputs;
    T *y = p.y + (int64_t)image * (rows * pitch) +
           (first_row * pitch + (p.across.stride == 1 ? column : column / 2));
#pragma unroll
    for (int i = 0; i < ROWS && first_row + i < rows; i++, y += pitch) {
        float *values = results[i].at;
#pragma unroll
        for (int w = 0; w < QUAD && F == AVERAGE; w++) values[w] *= p.down.fixed_share * p.across.fixed_share;
        if (p.across.stride == 1)
            store_quad(y, values);
        else if constexpr (sizeof(T) == 4)
            *(float2 *)y = {values[0], values[2]};
        else
            *(uint32_t *)y = pack_pair<T>(values[0], values[2]);
    }
}

// With stride 2, a quad's last window is at its third element.
static int halo_on_right(uw_slide across) {
    return ceil_div(max(across.taps - across.padding - across.stride, 0), QUAD);
}

template <typename T> static void run(const uw_job *job) {
    pooling<T> p = pooling_of<T>(job);
    int left = ceil_div(p.across.padding, QUAD),
        per_sector = min(32 * p.across.stride / (int)sizeof(quad<T>), 4);
    int64_t quads = p.across.inputs / QUAD, bands = ceil_div(p.down.outputs, ROWS);
    warp_strips s = {left, (WARP - left - halo_on_right(p.across)) / per_sector * per_sector,
                     divisor_of(quads), divisor_of(bands), (int)(p.images * bands * quads)};
    auto kernel = p.take == AVERAGE ? pool2d_shuffles<AVERAGE, T> : pool2d_shuffles<MAXIMUM, T>;
    launch(job, kernel, {ceil_div(s.count, THREADS / WARP * s.useful), THREADS}, p, s);
}

static const char *objection(const uw_job *job) {
    pool_shape shape = pool_shape_of(job, &job->tensors[X]);
    uw_slide across = shape.across;
    if (shape.depth > 1 || across.inputs % QUAD) return "the rows must be contiguous, in whole quads";
    if (across.stride > 2 || across.outputs * across.stride != across.inputs)
        return "the window must keep the width or halve it";
    if (across.dilation > 1 || shape.down.dilation > 1 ||
        ceil_div(across.padding, QUAD) + halo_on_right(across) > MOST_HALO)
        return "the window must be undilated, and narrower than a warp's strip";
    if (formula_of(job) == ARGMAX) return "pooling down first would break ties in another order";
    if (formula_of(job) == AVERAGE && !(shape.down.fixed_share && shape.across.fixed_share))
        return "all windows must have the same divisor";
    bool fits = padded_image_size(shape, ROWS) <= INT32_MAX / 4 &&
                shape.images * ceil_div(shape.down.outputs, ROWS) * (across.inputs / QUAD) <= INT32_MAX / 2;
    return fits ? nullptr : "its coordinates have 32 bits";
}

RUNG(pool2d_shuffles) = {
    .name = "shuffles",
    .idea = "pool down by quads, and across by shuffles",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE | UW_ALIGNED, UW_DENSE, UW_DENSE | UW_ALIGNED},
    .objection = objection,
    .launch = EACH_FLOAT(run),
};
