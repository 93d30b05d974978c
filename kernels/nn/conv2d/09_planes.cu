// A small network's layers have a few channels, so a product's tile is mostly empty, and gathering it costs
// more than multiplying it. But their images are small too. Here a block copies one whole image and all the
// filters to shared memory, and nothing is gathered. A thread owns a strip of four outputs for a set of
// filters: two loads of inputs and one of weights for each tap feed up to 80 multiply-adds.
#include "method.cuh"
#include "planes.cuh"

struct layout {
    planes image;
    small_divisor strips, rows, channels;
    int sets, taps_of_set, floats_of_image, floats;
    bool stores_float4;
};

// To weights[set][channel][tap row][tap column][filter of the set]. A thread copies a row of taps.
template <int TAPS, int FILTERS>
DEVICE void block_start_filters(float *weights, const layout &l, const uw_tensor &weight) {
    for (uint32_t i = threadIdx.x; i < l.channels.value * TAPS * (uint32_t)weight.shape[FILTER];
         i += THREADS) {
        uint32_t r = i % TAPS, filter = i / TAPS, channel = divide(filter, l.channels);
        float *to =
            weights + (filter / FILTERS * l.taps_of_set + (channel * TAPS + r) * TAPS) * 4 + filter % FILTERS;
        const float *from = &element<float>(weight, 0, filter, r, 0, channel);
#pragma unroll
        for (int s = 0; s < TAPS; s++, from += weight.strides[TAP_COLUMN]) start_copy(to + 4 * s, from);
    }
}

template <int TAPS, int FILTERS>
DEVICE void add_row_of_taps(float (&sums)[FILTERS][STRIP], const float *inputs, const float4 *weights) {
    under_strip x = load_under_strip(inputs);
#pragma unroll
    for (int s = 0; s < TAPS; s++) {
        float4 four = weights[s];
        float w[] = {four.x, four.y, four.z, four.w};
#pragma unroll
        for (int i = 0; i < FILTERS * STRIP; i++)
            sums[i / STRIP][i % STRIP] += w[i / STRIP] * x.at[i % STRIP + s];
    }
}

DEVICE void store_strip(const uw_tensor &out, bool as_float4, int row, int column, int filter,
                        const float (&values)[STRIP]) {
    float *to = &element<float>(out, blockIdx.x, row, column, 0, filter);
    if (as_float4) return __stwb((float4 *)to, {values[0], values[1], values[2], values[3]});
#pragma unroll
    for (int i = 0; i < STRIP; i++)
        if (column + i < out.shape[COLUMN]) to[i * out.strides[COLUMN]] = values[i];
}

template <int TAPS, int FILTERS>
__global__ void __launch_bounds__(THREADS, 2)
    conv2d_planes(const __grid_constant__ convolution c, const __grid_constant__ layout l) {
    extern __shared__ float4 shared[];
    float *image = (float *)shared, *weights = image + l.floats_of_image;
    block_zero(shared, l.floats);
    wait_for_earlier_kernels();
    block_start_image(image, l.image, c.in, blockIdx.x);
    block_start_filters<TAPS, FILTERS>(weights, l, c.weight);
    block_finish_copies();

    // Lanes go in pairs with one strip and two sets, so each 16-byte load serves two of them.
    int filters = c.out.shape[CHANNEL], paired = l.sets % 2 == 0;
    for (uint32_t i = threadIdx.x;; i += THREADS) {
        uint32_t rest = i >> paired, column = divide(rest, l.strips) * STRIP, row = divide(rest, l.rows);
        uint32_t set = (rest << paired) + (i & paired);
        if (set >= l.sets) return;
        float sums[FILTERS][STRIP] = {}, biases[FILTERS];
#pragma unroll
        for (int f = 0; f < FILTERS; f++)
            biases[f] = bias_of<float>(c.bias, 0, min(int(set * FILTERS + f), filters - 1));

        const float *inputs = image + row * l.image.pitch + column;
        const float4 *taps = (const float4 *)weights + set * l.taps_of_set;
#pragma unroll 1
        for (int left = l.channels.value; left > 0; left--, inputs += l.image.plane, taps += TAPS * TAPS)
#pragma unroll
            for (int r = 0; r < TAPS; r++)
                add_row_of_taps<TAPS>(sums, inputs + r * l.image.pitch, taps + r * TAPS);
#pragma unroll
        for (int f = 0; f < FILTERS; f++) {
            for (float &sum : sums[f]) sum += biases[f];
            if (set * FILTERS + f < filters)
                store_strip(c.out, l.stores_float4, row, column, set * FILTERS + f, sums[f]);
        }
    }
}

static bool has_whole_float4s(const uw_tensor &out) {
    const int64_t *s = out.strides;
    return s[COLUMN] == 1 && (uintptr_t)out.data % sizeof(float4) == 0 &&
           (out.shape[COLUMN] | s[IMAGE] | s[ROW] | s[CHANNEL]) % STRIP == 0;
}

static void launch_planes(const uw_job *job, const convolution *c) {
    int floats_of_image = uw_floats_of_planes(c, false);
    layout l = {input_planes(c, false),
                small_divisor_of(uw_strips_across(c)),
                small_divisor_of(c->out.shape[ROW]),
                small_divisor_of(c->in.shape[CHANNEL]),
                (int)uw_filter_sets(c),
                (int)uw_taps_of_set(c),
                floats_of_image,
                floats_of_image + (int)uw_floats_of_filters(c),
                has_whole_float4s(c->out)};
    launch(job, FOR_TAPS_AND_FILTERS(c, conv2d_planes),
           grid_for_planes(job->gpu, c->out.shape[IMAGE], l.floats), *c, l);
}

const method uw_by_planes = {.objection = uw_objection_to_planes, .launch = launch_planes};

RUNG(conv2d_planes) = {
    .name = "planes",
    .idea = "a block keeps a whole small image, and all the filters",
    .architectures = UW_ANY_GPU,
    .shared_bytes = PLANES_SHARED_BYTES,
    .objection = objection_of<uw_by_planes>,
    .launch = ONLY_F32(run<uw_by_planes>),
};
