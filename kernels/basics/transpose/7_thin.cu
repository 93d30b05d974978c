// A matrix of three columns fills a tenth of a tile. Such a matrix needs none: a thread takes one place along
// the long side and loops over the short one. A warp's accesses on the long side coalesce, and on the short
// side its loop covers whole cache lines. Since there is no tile, any strides will do.
#include "device/strided.cuh"
#include "transpose.cuh"

constexpr int THREADS = 256, AT_ONCE = 4, LONGEST_SHORT_SIDE = 16;

// A thread has only a few bytes in flight, so it also asks for a later thread's.
constexpr int BYTES_AHEAD = 3 << 19, SECTOR_BYTES = 32;

struct short_side {
    int64_t length, y_stride, x_stride;
    int per_sector, places_ahead;
};

template <typename T> DEVICE void prefetch_side(const T *x, short_side side) {
#pragma unroll 1
    for (int i = 0; i < side.length; i += side.per_sector) prefetch(x + i * side.x_stride);
}

template <typename T>
__global__ void transpose_thin(T *y, const T *x, const __grid_constant__ walk<2> places, short_side side) {
    offsets<2> offset = locate(places, thread_in_grid());
    int64_t later = thread_in_grid() + side.places_ahead;
    if (thread_in_grid() < min(places.count, (int64_t)side.places_ahead))
        prefetch_side(x + offset.in[X], side);
    if (later < places.count) prefetch_side(x + locate(places, later).in[X], side);
    wait_for_earlier_kernels();
    if (thread_in_grid() >= places.count) return;

    for (int first = 0; first < side.length; first += AT_ONCE) {
        T values[AT_ONCE];
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++)
            if (first + i < side.length) values[i] = x[offset.in[X] + (first + i) * side.x_stride];
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++)
            if (first + i < side.length) y[offset.in[Y] + (first + i) * side.y_stride] = values[i];
    }
}

template <typename T> static void run(const uw_job *job) {
    uw_tensor views[] = {uw_transposed(job->tensors[Y]), job->tensors[X]};
    int axis = views[X].shape[1] < views[X].shape[2] ? 1 : 2;
    short_side side = {views[X].shape[axis], views[Y].strides[axis], views[X].strides[axis]};
    // With no short side this is a copy between two views, which are best walked in the order of y.
    if (side.length > LONGEST_SHORT_SIDE) return uw_copy(job, &views[Y], &views[X]);

    side.per_sector = side.x_stride == 1 ? SECTOR_BYTES / sizeof(T) : 1;
    side.places_ahead = BYTES_AHEAD / (side.length * sizeof(T));
    views[Y].shape[axis] = views[X].shape[axis] = 1;
    uw_merge_axes(views, 2);
    walk<2> places = walk_over<2>(views, 1);
    launch(job, transpose_thin<T>, {ceil_div(places.count, THREADS), THREADS}, data<T>(job, Y),
           data<T>(job, X), places, side);
}

RUNG(transpose_thin) = {
    .name = "thin",
    .idea = "no tile, for a side of a few elements or for any strides",
    .architectures = UW_ANY_GPU,
    .launch = EACH_SIZE(run),
};
