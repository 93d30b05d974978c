// The definition, with a thread for each output. It loads an input and a weight for every product.
#include "conv2d.h"
#include "elements.cuh"

constexpr int THREADS = 256;

template <typename T> __global__ void conv2d_direct(const __grid_constant__ convolution c, int64_t outputs) {
    int64_t number = thread_in_grid();
    if (number >= outputs) return;
    int64_t column = take_digit(number, c.out.shape[COLUMN]), row = take_digit(number, c.out.shape[ROW]);
    int64_t filter = take_digit(number, c.out.shape[CHANNEL]), group = take_digit(number, c.out.shape[GROUP]);
    int64_t image = number;

    float sum = 0;
    for (int r = 0; r < c.weight.shape[TAP_ROW]; r++)
        for (int s = 0; s < c.weight.shape[TAP_COLUMN]; s++)
            for (int64_t channel = 0; channel < c.weight.shape[TAP_CHANNEL]; channel++)
                sum += (float)under_tap<T>(c, image, row, column, group, r, s, channel) *
                       (float)element<T>(c.weight, group, filter, r, s, channel);
    element<T>(c.out, image, row, column, group, filter) = sum + bias_of<T>(c.bias, group, filter);
}

template <typename T> static void run(const uw_job *job) {
    int64_t outputs = uw_count(&job->tensors[Y]);
    conv2d_direct<T><<<ceil_div(outputs, THREADS), THREADS, 0, job->stream>>>(forward_of(job), outputs);
}

RUNG(conv2d_direct) = {
    .name = "direct",
    .idea = "a thread for each output",
    .architectures = UW_ANY_GPU,
    .launch = EACH_FLOAT(run),
};
