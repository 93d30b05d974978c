// Every rung before gives a signal at least a warp, and a tile takes as long for a short signal as if it were
// full. For those, and for small jobs, this one goes back to a thread for each output, numbered straight
// through the signals so that no lane is idle. With the border a constant, a tap needs no branch.
#include "device/ptx/load_if.cuh"
#include "device/strided.cuh"
#include "filter.cuh"

constexpr int THREADS = 128, LONGEST = 1 << 29; // so that an int holds any index, mirrored or not

template <uw_border BORDER>
__global__ void __launch_bounds__(THREADS)
    filter1d_flat(const __grid_constant__ filtering f, divisor length) {
    uint64_t signal = thread_in_grid();
    int first = (int)divide(signal, length) - f.across.before;
    const float *x = f.x + signal * length.value;
    wait_for_earlier_kernels();
    if (signal >= f.images) return;
    float sum = 0;
#pragma unroll 8
    for (int tap = 0; tap < f.across.taps; tap++) {
        int source = source_of(first + tap, (int)length.value, BORDER);
        sum += f.weights[tap] * load_if(source >= 0, stepped(x, source, 1));
    }
    f.y[thread_in_grid()] = sum;
}

static void run(const uw_job *job) {
    filtering f = filtering_of(job);
    auto kernel = f.border == UW_BORDER_ZERO        ? filter1d_flat<UW_BORDER_ZERO>
                  : f.border == UW_BORDER_REPLICATE ? filter1d_flat<UW_BORDER_REPLICATE>
                                                    : filter1d_flat<UW_BORDER_REFLECT>;
    launch(job, kernel, {ceil_div(uw_count(&job->tensors[Y]), THREADS), THREADS}, f,
           divisor_of(f.across.length));
}

static const char *objection(const uw_job *job) {
    return job->tensors[X].shape[2] > LONGEST ? "a signal is longer than 2^29" : nullptr;
}

RUNG(filter1d_flat) = {
    .name = "flat",
    .idea = "no tiles, for short signals and small jobs",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE, UW_DENSE, UW_DENSE},
    .objection = objection,
    .launch = ONLY_F32(run),
};
