// Packs and unpacks the views that a rung cannot take, and zeroes what a rung will add to.
#include "core/rung.h"
#include "device/ptx/grid.cuh"
#include "device/rung.cuh"
#include "device/shifted.cuh"
#include "device/strided.cuh"

constexpr int THREADS = 256, PER_THREAD = 4;

// Offsets count the tensors' own elements of `size` bytes. A thread moves a Run of one or more at a time.
template <typename Run>
__global__ void copy_strided(char *to, const char *from, const __grid_constant__ walk<2> path, int size) {
    int64_t first = (int64_t)blockIdx.x * THREADS * PER_THREAD + threadIdx.x, targets[PER_THREAD];
    Run runs[PER_THREAD];
    wait_for_earlier_kernels();
#pragma unroll
    for (int i = 0; i < PER_THREAD; i++) {
        if (first + i * THREADS >= path.count) break;
        offsets<2> offset = locate(path, first + i * THREADS);
        targets[i] = offset.in[0];
        runs[i] = *(const Run *)(from + offset.in[1] * size);
    }
#pragma unroll
    for (int i = 0; i < PER_THREAD; i++)
        if (first + i * THREADS < path.count) *(Run *)(to + targets[i] * size) = runs[i];
}

// Rows of 16-bit values go to aligned rows a chunk at a time, from any address. `path` has one more offset,
// which counts along the row.
//
// A copy that runs alongside another starts once that one has waited, so it need not wait again. But the next
// kernel waits only for this one, which therefore must not end first.
__global__ void __launch_bounds__(THREADS)
    copy_shifting(uint16_t *to, const uint16_t *from, extent safe, const __grid_constant__ walk<3> path,
                  int64_t length, bool is_alongside) {
    int64_t first = (int64_t)blockIdx.x * THREADS * PER_THREAD + threadIdx.x;
    offsets<3> places[PER_THREAD];
    int counts[PER_THREAD];
    straddle loaded[PER_THREAD];
#pragma unroll
    for (int i = 0; i < PER_THREAD; i++) {
        places[i] = locate(path, first + i * THREADS);
        counts[i] = first + i * THREADS < path.count ? min(length - places[i].in[2], (int64_t)HALVES) : 0;
    }
    if (!is_alongside) wait_for_earlier_writes();
    let_next_kernel_start();
#pragma unroll
    for (int i = 0; i < PER_THREAD; i++)
        loaded[i] = load_straddle(safe, from + places[i].in[1], counts[i] > 0);
#pragma unroll
    for (int i = 0; i < PER_THREAD; i++) {
        const uint16_t *own = from + places[i].in[1];
        store_within(to + places[i].in[0], 0, counts[i],
                     is_straddled_within(safe, own) ? shifted(loaded[i].low, loaded[i].high, phase_of(own))
                                                    : load_one_by_one(own, counts[i]));
    }
    if (is_alongside && blockIdx.x == gridDim.x - 1) wait_for_earlier_writes();
}

// Returns false if the views do not suit copy_shifting.
static bool copy_shifted(const uw_job *job, const uw_tensor *views, bool is_alongside) {
    int last = views->rank - 1;
    uw_tensor whole_chunks[3] = {views[0], views[1]};
    whole_chunks[0].shape[last] = ceil_div(views->shape[last], HALVES) * HALVES;
    whole_chunks[2].strides[last] = 1;
    if (views[1].strides[last] != 1 || !moves_in_runs(&whole_chunks[0], HALVES)) return false;
    whole_chunks[1].shape[last] = whole_chunks[0].shape[last];
    if (moves_in_runs(&whole_chunks[1], HALVES)) return false; // it would read gaps that nothing has written
    whole_chunks[1].shape[last] = views->shape[last];
    walk<3> path = walk_over<3>(whole_chunks, HALVES);
    launch(job, copy_shifting, {ceil_div(path.count, THREADS * PER_THREAD), THREADS},
           (uint16_t *)views[0].data, (const uint16_t *)views[1].data, extent_of(views[1]), path,
           views->shape[last], is_alongside);
    return true;
}

constexpr int SIDE = 64, DOWN = THREADS / SIDE;

// The axis along which `to` runs, and the one along which `from` does. Index 0 is for `to`.
struct crossing {
    int64_t lengths[2], strides[2][2];
};

// Where the two run different ways, as NCHW and NHWC do, a block turns a square tile in shared memory.
// `corners` has one more pair of offsets, which count along the two axes.
template <typename T>
__global__ void __launch_bounds__(THREADS)
    copy_turning(T *to, const T *from, const __grid_constant__ walk<4> corners, crossing axes) {
    __shared__ T tile[SIDE][SIDE + 4 / sizeof(T)];
    offsets<4> corner = locate(corners, blockIdx.x);
    int own = threadIdx.x % SIDE, first = threadIdx.x / SIDE, lengths[2];
    for (int i = 0; i < 2; i++) lengths[i] = min(axes.lengths[i] - corner.in[2 + i], (int64_t)SIDE);
    to += corner.in[0] + own * axes.strides[0][0] + first * axes.strides[1][0];
    from += corner.in[1] + own * axes.strides[1][1] + first * axes.strides[0][1];
    wait_for_earlier_kernels();
    T values[SIDE / DOWN] = {};
#pragma unroll
    for (int i = 0; i < SIDE; i += DOWN)
        if (own < lengths[1] && first + i < lengths[0]) values[i / DOWN] = from[i * axes.strides[0][1]];
#pragma unroll
    for (int i = 0; i < SIDE; i += DOWN) tile[first + i][own] = values[i / DOWN];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < SIDE; i += DOWN)
        if (own < lengths[0] && first + i < lengths[1]) to[i * axes.strides[1][0]] = tile[own][first + i];
}

// The axis along which the source runs, if that is not the target's and both would fill much of a tile.
static int crossing_axis(const uw_tensor *from) {
    int last = from->rank - 1;
    int64_t most = min((int64_t)llabs(from->strides[last]) - 1, (int64_t)UW_WIDEST_SPACING);
    if (from->shape[last] < SIDE / 4) return -1;
    for (int axis = 0; axis < last; axis++)
        if (from->strides[axis] > 0 && from->strides[axis] <= most && from->shape[axis] >= SIDE / 4)
            return axis;
    return -1;
}

template <typename T> static void copy_in_tiles(const uw_job *job, const uw_tensor *views, int other_axis) {
    uw_tensor corners[4] = {views[0], views[1]};
    crossing axes;
    for (int i = 0; i < 2; i++) {
        int axis = i == 0 ? views->rank - 1 : other_axis;
        axes.lengths[i] = views->shape[axis];
        corners[0].shape[axis] = ceil_div(views->shape[axis], SIDE);
        corners[2 + i].strides[axis] = SIDE;
        for (int t = 0; t < 2; t++) {
            axes.strides[i][t] = views[t].strides[axis];
            corners[t].strides[axis] *= SIDE;
        }
    }
    walk<4> path = walk_over<4>(corners, 1);
    launch(job, copy_turning<T>, {path.count, THREADS}, (T *)views[0].data, (const T *)views[1].data, path,
           axes);
}

static void copy(const uw_job *job, const uw_tensor *to, const uw_tensor *from, bool is_alongside) {
    uw_tensor views[] = {*to, *from};
    uw_merge_axes(views, 2);
    int size = uw_dtype_size(to->dtype), width = UW_CHUNK_BYTES / size;
    int other_axis = crossing_axis(&views[1]);
    if (other_axis >= 0 && size == 2) return copy_in_tiles<uint16_t>(job, views, other_axis);
    if (other_axis >= 0 && size == 4) return copy_in_tiles<uint32_t>(job, views, other_axis);
    while (width > 1 && !(moves_in_runs(&views[0], width) && moves_in_runs(&views[1], width))) width /= 2;
    if (size == 2 && width < HALVES / 2 && copy_shifted(job, views, is_alongside)) return;

    int bytes = width * size;
    auto kernel = bytes == 1   ? copy_strided<uint8_t>
                  : bytes == 2 ? copy_strided<uint16_t>
                  : bytes == 4 ? copy_strided<uint32_t>
                  : bytes == 8 ? copy_strided<uint64_t>
                               : copy_strided<uint4>;
    walk<2> path = walk_over<2>(views, width);
    launch(job, kernel, {ceil_div(path.count, THREADS * PER_THREAD), THREADS}, (char *)to->data,
           (const char *)from->data, path, size);
}

void uw_copy(const uw_job *job, const uw_tensor *to, const uw_tensor *from) { copy(job, to, from, false); }

void uw_copy_alongside(const uw_job *job, const uw_tensor *to, const uw_tensor *from) {
    copy(job, to, from, true);
}

__global__ void zero_words(uint64_t *words, int64_t count) {
    wait_for_earlier_kernels();
    if (thread_in_grid() < count) words[thread_in_grid()] = 0;
}

void uw_zero(const uw_job *job, void *words, int64_t count) {
    if (count > 0) launch(job, zero_words, {ceil_div(count, THREADS), THREADS}, (uint64_t *)words, count);
}

cudaError_t uw_compiled_arch(int *arch) {
    cudaFuncAttributes attributes = {};
    cudaError_t error = cudaFuncGetAttributes(&attributes, (const void *)copy_strided<uint8_t>);
    *arch = attributes.ptxVersion;
    return error;
}
