// Single elements keep too few bytes in flight. Here a thread's column is a chunk from each half of the
// window. The two pairings then move the same bytes in the same way, and differ only in which registers are
// partners.
#include "device/chunk.cuh"
#include "window.cuh"

template <typename T, bool INTERLEAVED> DEVICE void rotate_chunks(chunk (&both)[2], const rotation *by) {
    constexpr int HALF = PER_CHUNK<T> / 2;
    floats<T> values[] = {unpack<T>(both[0]), unpack<T>(both[1])};
#pragma unroll
    for (int i = 0; i < PER_CHUNK<T>; i++) {
        if (INTERLEAVED)
            rotate(values[i / HALF].at[i % HALF * 2], values[i / HALF].at[i % HALF * 2 + 1], by[i]);
        else
            rotate(values[0].at[i], values[1].at[i], by[i]);
    }
    both[0] = pack<T>(values[0]);
    both[1] = pack<T>(values[1]);
}

// Which of the window's pairs is the thread's `i`th.
template <typename T, bool INTERLEAVED> DEVICE int pair_in_window(int column, int columns, int i) {
    constexpr int HALF = PER_CHUNK<T> / 2;
    return INTERLEAVED ? (i / HALF * columns + column) * HALF + i % HALF : column * PER_CHUNK<T> + i;
}

template <typename T, bool INTERLEAVED>
__global__ void __launch_bounds__(THREADS) rope_vector(const __grid_constant__ window<T> w) {
    share mine = my_share(w);
    int64_t apart = INTERLEAVED ? w.columns.value * PER_CHUNK<T> : w.half;
    const T *x = first_head_of(w.x, mine) + mine.column * PER_CHUNK<T>;
    T *y = first_head_of(w.y, mine) + mine.column * PER_CHUNK<T>;
#pragma unroll
    for (int i = 0; i < 2 * HEADS_PER_THREAD; i++)
        if (i / 2 < mine.heads) prefetch(x + i / 2 * w.x.strides[HEAD] + i % 2 * apart);
    wait_for_earlier_kernels();
    if (mine.heads == 0) return;

    int64_t position = position_of(w, mine);
    chunk chunks[HEADS_PER_THREAD][2];
#pragma unroll
    for (int i = 0; i < 2 * HEADS_PER_THREAD; i++)
        if (i / 2 < mine.heads)
            chunks[i / 2][i % 2] = *(const chunk *)(x + i / 2 * w.x.strides[HEAD] + i % 2 * apart);

    rotation by[PER_CHUNK<T>];
#pragma unroll
    for (int i = 0; i < PER_CHUNK<T>; i++)
        by[i] = rotation_at<T>(position,
                               w.turns[pair_in_window<T, INTERLEAVED>(mine.column, w.columns.value, i)]);
#pragma unroll
    for (int h = 0; h < HEADS_PER_THREAD; h++, y += w.y.strides[HEAD]) {
        if (h >= mine.heads) break;
        rotate_chunks<T, INTERLEAVED>(chunks[h], by);
        store_chunk(y, chunks[h][0]);
        store_chunk(y + apart, chunks[h][1]);
    }
}

static const char *objection(const uw_job *job) {
    int width = UW_CHUNK_BYTES / uw_dtype_size(job->dtype);
    bool fits = pairs_of(job) % width == 0 && moves_in_runs(&job->tensors[Y], width) &&
                moves_in_runs(&job->tensors[X], width);
    return fits ? nullptr : "half of a head is not whole, aligned chunks";
}

template <typename T> static void run(const uw_job *job) {
    bool interleaved = options_of(job).pairing == UW_ROPE_INTERLEAVED;
    launch_windows(job, interleaved ? rope_vector<T, true> : rope_vector<T, false>, PER_CHUNK<T>);
}

RUNG(rope_vector) = {
    .name = "vector",
    .idea = "a chunk from each half of a head",
    .architectures = UW_ANY_GPU,
    .objection = objection,
    .launch = EACH_FLOAT(run),
};
