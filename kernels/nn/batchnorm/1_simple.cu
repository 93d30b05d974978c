// One block takes a channel, and reads it three times: for the mean, for the variance around that mean, and
// to write. A network's early layers have few channels, which leaves most of the GPU idle.
#include "forward.cuh"

constexpr int THREADS = 256;

DEVICE double plus(double a, double b) { return a + b; }

template <typename T> __global__ void batchnorm_simple(forward<T> pass) {
    int64_t channel = blockIdx.x, count = pass.outer * pass.inner;
    auto place = [&](int64_t i) {
        return (i / pass.inner * pass.channels + channel) * pass.inner + i % pass.inner;
    };
    const T *x = pass.in[0];

    moments all = {};
    if (pass.needs_sums && count > 0) {
        double sum = 0, squares = 0;
        for (int64_t i = threadIdx.x; i < count; i += THREADS) sum += (float)x[place(i)];
        double mean = block_reduce<plus>(sum) / count;
        for (int64_t i = threadIdx.x; i < count; i += THREADS) {
            double deviation = (float)x[place(i)] - mean;
            squares += deviation * deviation;
        }
        __syncthreads(); // the two reductions share their memory
        all = {(float)count, (float)mean, (float)block_reduce<plus>(squares)};
    }
    coefficients by = pass.finish(channel, all, threadIdx.x == 0);
    for (int64_t i = threadIdx.x; i < count; i += THREADS) pass.out[place(i)] = pass.map(by, x[place(i)], 0);
}

template <typename T> static void run(const uw_job *job) {
    forward<T> pass = pass_of<T>(job);
    batchnorm_simple<<<pass.channels, THREADS, 0, job->stream>>>(pass);
}

RUNG(batchnorm_simple) = {
    .name = "simple",
    .idea = "one block per channel, three passes",
    .architectures = UW_ANY_GPU,
    .layouts = PASS_LAYOUTS,
    .launch = EACH_FLOAT(run),
};
