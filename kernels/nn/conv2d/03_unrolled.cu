// Every filter reads the same inputs, and a GEMM is the way to reuse them. A first kernel copies each window
// into a row of a matrix ("im2col"), with a thread for each element. The rest is the product of that matrix
// with the weights: a convolution with one tap. The copy is as many times larger than x as there are taps.
#include "conv2d.h"
#include "elements.cuh"
#include "product.h"

constexpr int THREADS = 256;

template <typename T>
__global__ void conv2d_unroll(T *patches, int64_t count, const __grid_constant__ convolution c) {
    int64_t number = thread_in_grid();
    if (number >= count) return;
    int64_t channel = take_digit(number, c.weight.shape[TAP_CHANNEL]);
    int64_t s = take_digit(number, c.weight.shape[TAP_COLUMN]),
            r = take_digit(number, c.weight.shape[TAP_ROW]);
    int64_t group = take_digit(number, c.out.shape[GROUP]), column = take_digit(number, c.out.shape[COLUMN]);
    int64_t row = take_digit(number, c.out.shape[ROW]), image = number;
    patches[thread_in_grid()] = under_tap<T>(c, image, row, column, group, r, s, channel);
}

static convolution as_one_tap(const uw_job *job, void *patches) {
    convolution c = forward_of(job);
    const int64_t *out = c.out.shape;
    int64_t of_patches[] = {out[IMAGE], out[ROW], out[COLUMN], out[GROUP], depth_of(&c)};
    int64_t of_weight[] = {out[GROUP], out[CHANNEL], 1, 1, depth_of(&c)};
    return {c.out,
            uw_dense(patches, job->dtype, 5, of_patches),
            uw_dense(c.weight.data, job->dtype, 5, of_weight),
            c.bias,
            {1, 0, 1},
            {1, 0, 1}};
}

static size_t scratch_bytes(const uw_job *job) {
    convolution one_tap = as_one_tap(job, nullptr);
    return uw_count(&one_tap.in) * uw_dtype_size(job->dtype);
}

static const char *objection(const uw_job *job) {
    convolution one_tap = as_one_tap(job, nullptr);
    return uw_too_big_to_gather(&one_tap);
}

template <typename T> static void run(const uw_job *job) {
    convolution one_tap = as_one_tap(job, job->scratch);
    int64_t count = uw_count(&one_tap.in);
    if (count > 0)
        conv2d_unroll<<<ceil_div(count, THREADS), THREADS, 0, job->stream>>>((T *)job->scratch, count,
                                                                             forward_of(job));
    product p = uw_output_product(&one_tap);
    uw_multiply_on_cuda_cores(job, &p);
}

RUNG(conv2d_unrolled) = {
    .name = "unrolled",
    .idea = "copy the windows into a matrix, then a GEMM",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_STRIDED, UW_STRIDED, UW_DENSE},
    .objection = objection,
    .scratch_bytes = scratch_bytes,
    .launch = EACH_FLOAT(run),
};
