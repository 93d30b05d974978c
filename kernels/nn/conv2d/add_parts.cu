// The last step of a sum that was cut into parts. threadIdx.x picks an element, and threadIdx.y a share of
// the parts.
#include "device/ptx/load_if.cuh"
#include "device/reduce.cuh"
#include "device/strided.cuh"
#include "elements.cuh"

constexpr int THREADS = 256, PARTS_PER_THREAD = 32;

DEVICE float plus(float a, float b) { return a + b; }

template <typename T>
__global__ void __launch_bounds__(THREADS)
    add_parts(void *total, const float *first, const __grid_constant__ walk<2> path, int64_t count,
              int64_t spacing) {
    bool exists = thread_in_grid() < path.count;
    offsets<2> at = locate(path, thread_in_grid());
    wait_for_earlier_kernels();
    float sum = 0;
    const float *from = first + at.in[0] + threadIdx.y * spacing;
    for (int left = exists ? count - threadIdx.y : 0; left > 0; left -= PARTS_PER_THREAD * blockDim.y) {
        float parts[PARTS_PER_THREAD]; // all on their way at once
#pragma unroll
        for (int i = 0; i < PARTS_PER_THREAD; i++, from += blockDim.y * spacing)
            parts[i] = load_if(int(i * blockDim.y) < left, from);
#pragma unroll
        for (float part : parts) sum += part;
    }
    sum = column_reduce<plus, THREADS>(sum);
    if (exists && threadIdx.y == 0) ((T *)total)[at.in[1]] = sum;
}

void uw_add_parts(const uw_job *job, const uw_tensor *total, const uw_tensor *first, int64_t count,
                  int64_t spacing) {
    uw_tensor views[] = {*first, *total};
    uw_merge_axes(views, 2);
    walk<2> path = walk_over<2>(views, 1);
    unsigned down = power_of_two_for(ceil_div(count, PARTS_PER_THREAD), THREADS / 2), across = THREADS / down;
    launch(job, FOR_FLOAT(job, add_parts), {ceil_div(path.count, across), {across, down}}, total->data,
           (const float *)first->data, path, count, spacing);
}
