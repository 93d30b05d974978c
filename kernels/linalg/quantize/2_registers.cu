// Two passes read x twice, and pay an atomic for each element. Here a team holds a whole tile in registers
// while it agrees on the scale: four threads for a group of halves, and up to a block for a row or a 128x128
// block.
#include "patch.cuh"

struct scale_array {
    float *data;
    int64_t strides[3];
};

template <typename T>
__global__ void __launch_bounds__(MOST_THREADS) quantize_registers(patches<T> all, scale_array scales) {
    patch mine = my_patch(all, thread_in_grid());
    chunk held[DEPTH] = {};
    load_patch(held, all, mine);
    float scale = scale_for(largest_in_patch(held, all), all.rule);
    if (mine.member == 0 && mine.height > 0)
        scales.data[mine.matrix * scales.strides[0] + mine.down * scales.strides[1] +
                    mine.across * scales.strides[2]] = scale;
    store_patch(held, all, mine, scale);
}

static const char *objection(const uw_job *job) {
    size_t row_bytes = job->tensors[X].shape[2] * uw_dtype_size(job->dtype);
    uw_granularity per = granularity_of(job);
    bool too_big =
        per == UW_PER_TENSOR || (per == UW_PER_ROW && row_bytes > MOST_THREADS * DEPTH * sizeof(chunk));
    return too_big ? "a block cannot hold a whole tile" : nullptr;
}

template <typename T> static void run(const uw_job *job) {
    uw_granularity per = granularity_of(job);
    patches<T> all = patches_of<T>(job, per == UW_PER_BLOCK ? TILE_SIDE : 1,
                                   per == UW_PER_ROW ? job->tensors[X].shape[2] : (int64_t)TILE_SIDE);
    const int64_t *strides = job->tensors[SCALES].strides;
    launch(job, quantize_registers<T>, grid_for(all), all,
           {data<float>(job, SCALES), {strides[0], strides[1], strides[2]}});
}

RUNG(quantize_registers) = {
    .name = "registers",
    .idea = "a team holds its tile, so x is read once",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_ROWS, UW_STRIDED, UW_ROWS},
    .objection = objection,
    .launch = EACH_FLOAT(run),
};
