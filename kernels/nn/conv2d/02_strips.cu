// Most of the direct kernel's instructions work out addresses. Here a thread owns a strip of outputs, one
// above the other, which share each weight and most of each address. Neighbouring threads are neighbours in
// the output's memory, whichever layout it has. This is the library's choice for depthwise filters, which
// share no inputs and so give a GEMM nothing to reuse.
#include "device/ptx/load_if.cuh"
#include "device/strided.cuh"
#include "elements.cuh"
#include "method.cuh"

constexpr int THREADS = 128, STRIP = 8;

// What a strip's number gives: its offsets in the tensors, and its first output's row and column.
enum { IN_OUT, IN_IN, IN_WEIGHT, IN_BIAS, FIRST_ROW, FIRST_COLUMN, FACTS };

template <typename T>
__global__ void __launch_bounds__(THREADS)
    conv2d_strips(const __grid_constant__ convolution c, const __grid_constant__ walk<FACTS> strips) {
    if (thread_in_grid() >= strips.count) return;
    offsets<FACTS> at = locate(strips, thread_in_grid());
    int64_t top = at.in[FIRST_ROW] * c.down.stride - c.down.padding;
    int64_t left = at.in[FIRST_COLUMN] * c.across.stride - c.across.padding;
    int64_t next_row = c.down.stride * c.in.strides[ROW] * sizeof(T);
    wait_for_earlier_kernels();

    float sums[STRIP] = {};
    auto add_row_of_taps = [&](const T *in, const T *weight, unsigned rows_inside) {
        int64_t x = left;
#pragma unroll 1
        for (int s = 0; s < (int)c.weight.shape[TAP_COLUMN]; s++, x += c.across.dilation) {
            unsigned inside = uint64_t(x) < c.in.shape[COLUMN] ? rows_inside : 0;
            const char *from = (const char *)(in + x * c.in.strides[COLUMN]);
            T inputs[STRIP];
#pragma unroll
            for (int i = 0; i < STRIP; i++, from += next_row)
                inputs[i] = load_if(inside >> i & 1, (const T *)from);
            float w = weight[s * c.weight.strides[TAP_COLUMN]];
#pragma unroll
            for (int i = 0; i < STRIP; i++) sums[i] += w * (float)inputs[i];
        }
    };
#pragma unroll 1
    for (int r = 0; r < (int)c.weight.shape[TAP_ROW]; r++) {
        int64_t y = top + r * c.down.dilation;
        unsigned rows_inside = 0;
#pragma unroll
        for (int i = 0; i < STRIP; i++)
            rows_inside |= (uint64_t(y + i * c.down.stride) < c.in.shape[ROW]) << i;
#pragma unroll 1
        for (int64_t channel = 0; channel < c.weight.shape[TAP_CHANNEL]; channel++)
            add_row_of_taps(&element<T>(c.in, 0, y, 0, 0, channel) + at.in[IN_IN],
                            &element<T>(c.weight, 0, 0, r, 0, channel) + at.in[IN_WEIGHT], rows_inside);
    }

    float bias = c.bias.data ? (float)((const T *)c.bias.data)[at.in[IN_BIAS]] : 0;
    int rows = min(c.out.shape[ROW] - at.in[FIRST_ROW], (int64_t)STRIP);
#pragma unroll
    for (int i = 0; i < STRIP; i++)
        if (i < rows) ((T *)c.out.data)[at.in[IN_OUT] + i * c.out.strides[ROW]] = sums[i] + bias;
}

static void launch_strips(const uw_job *job, const convolution *c) {
    uw_tensor facts[FACTS];
    for (uw_tensor &fact : facts) {
        fact = c->out;
        fact.shape[ROW] = ceil_div(c->out.shape[ROW], STRIP);
        if (&fact != &facts[IN_OUT]) memset(fact.strides, 0, sizeof fact.strides);
    }
    facts[IN_OUT].strides[ROW] *= STRIP;
    facts[IN_IN].strides[IMAGE] = c->in.strides[IMAGE];
    facts[IN_IN].strides[GROUP] = c->in.strides[GROUP];
    for (int axis = BANK; axis <= FILTER; axis++) {
        facts[IN_WEIGHT].strides[GROUP + axis] = c->weight.strides[axis];
        facts[IN_BIAS].strides[GROUP + axis] = c->bias.strides[axis];
    }
    facts[FIRST_ROW].strides[ROW] = STRIP;
    facts[FIRST_COLUMN].strides[COLUMN] = 1;
    uw_merge_axes(facts, FACTS);
    walk<FACTS> strips = walk_over<FACTS>(facts, 1);
    launch(job, FOR_FLOAT(job, conv2d_strips), {ceil_div(strips.count, THREADS), THREADS}, *c, strips);
}

const method uw_by_strips = {.launch = launch_strips};

RUNG(conv2d_strips) = {
    .name = "strips",
    .idea = "a thread's outputs share each weight and address",
    .architectures = UW_ANY_GPU,
    .launch = {nullptr, run<uw_by_strips>, run<uw_by_strips>, run<uw_by_strips>},
};
