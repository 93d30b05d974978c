// A launch turns a window of a head's pairs, whose frequencies travel in its arguments. Most heads are one
// window. A thread takes one column of the window in each of a few heads of one token, since those share
// their angles.
#pragma once

#include "device/strided.cuh"
#include "rope.cuh"

constexpr int THREADS = 128, HEADS_PER_THREAD = 2, WINDOW_PAIRS = 128;

template <typename T> struct heads {
    T *data;
    int64_t strides[VALUE + 1];
};

template <typename T> struct window {
    heads<T> y, x; // from the window's first value
    index_array positions;
    int64_t position_strides[TOKEN + 1];
    int64_t batch, head_count, half; // `half` is the distance between partners, if a head pairs its halves
    divisor columns, groups, tokens;
    bool interleaved;
    uint64_t turns[WINDOW_PAIRS];
};

struct share {
    int64_t batch, token, first_head;
    int column;
    int heads; // 0 in a spare thread
};

template <typename T> DEVICE share my_share(const window<T> &w) {
    uint64_t number = thread_in_grid();
    int column = divide(number, w.columns);
    int64_t first_head = divide(number, w.groups) * HEADS_PER_THREAD, token = divide(number, w.tokens);
    int heads = (int64_t)number < w.batch ? min(w.head_count - first_head, (int64_t)HEADS_PER_THREAD) : 0;
    return {(int64_t)number, token, first_head, column, heads};
}

template <typename T> DEVICE T *first_head_of(const heads<T> &in, share mine) {
    return in.data + mine.batch * in.strides[BATCH] + mine.token * in.strides[TOKEN] +
           mine.first_head * in.strides[HEAD];
}

template <typename T> DEVICE int64_t position_of(const window<T> &w, share mine) {
    if (!w.positions.data) return mine.token;
    return index_at(w.positions,
                    mine.batch * w.position_strides[BATCH] + mine.token * w.position_strides[TOKEN]);
}

template <typename T> static heads<T> heads_from(const uw_job *job, int tensor, int64_t first_value) {
    const int64_t *strides = job->tensors[tensor].strides;
    return {data<T>(job, tensor) + first_value * strides[VALUE],
            {strides[BATCH], strides[TOKEN], strides[HEAD], strides[VALUE]}};
}

// A column is `width` pairs.
template <typename T> static void launch_windows(const uw_job *job, void (*kernel)(window<T>), int width) {
    const int64_t *shape = job->tensors[X].shape;
    const uw_tensor *positions = &job->tensors[POSITIONS];
    uw_rope_options rope = options_of(job);
    int64_t pairs = pairs_of(job), groups = ceil_div(shape[HEAD], HEADS_PER_THREAD);
    bool interleaved = rope.pairing == UW_ROPE_INTERLEAVED;
    for (int64_t first = 0; first < pairs; first += WINDOW_PAIRS) {
        int64_t count = min(pairs - first, (int64_t)WINDOW_PAIRS),
                first_value = interleaved ? 2 * first : first;
        window<T> w = {heads_from<T>(job, Y, first_value),
                       heads_from<T>(job, X, first_value),
                       index_array_of(positions),
                       {positions->strides[BATCH], positions->strides[TOKEN]},
                       shape[BATCH],
                       shape[HEAD],
                       pairs,
                       divisor_of(count / width),
                       divisor_of(groups),
                       divisor_of(shape[TOKEN]),
                       interleaved};
        for (int i = 0; i < count; i++)
            w.turns[i] = turns_of(job->options[DIRECTION] * rope_frequency(rope, first + i, pairs));
        launch(job, kernel,
               {ceil_div(shape[BATCH] * shape[TOKEN] * groups * (count / width), THREADS), THREADS}, w);
    }
    copy_what_does_not_turn(job);
}
