// The repetition penalty comes before the draw. The logits are an input, so it writes a copy for the rung.
#include "sample.cuh"

constexpr int THREADS = 256, PER_BLOCK = 8 * THREADS, ALIGNMENT = 256;

struct history {
    per_row<float> penalty;
    per_row<int32_t> latest;
    const uint32_t *seen; // NULL if absent
    int64_t seen_pitch, seen_stride;
};

template <typename T> __global__ void penalise(T *copy, const T *logits, batch b, history h) {
    wait_for_earlier_kernels();
    uint32_t blocks_per_row = (b.vocabulary + PER_BLOCK - 1) / PER_BLOCK;
    uint32_t first = blockIdx.x % blocks_per_row * PER_BLOCK + threadIdx.x;
    int64_t row = blockIdx.x / blocks_per_row;
    float penalty = of_row(h.penalty, row, 1.0f);
    uint32_t latest = of_row(h.latest, row, -1);
    bool applies = penalty > 0 && penalty < INFINITY;

    T values[PER_BLOCK / THREADS];
#pragma unroll
    for (int i = 0; i < PER_BLOCK / THREADS; i++)
        values[i] = logits[row * b.pitch + min(first + i * THREADS, b.vocabulary - 1)];
#pragma unroll
    for (int i = 0; i < PER_BLOCK / THREADS; i++) {
        uint32_t token = first + i * THREADS;
        if (token >= b.vocabulary) break;
        uint32_t word = h.seen ? h.seen[row * h.seen_pitch + token / 32 * h.seen_stride] : 0;
        float logit = values[i];
        if (applies && (token == latest || word >> token % 32 & 1))
            logit = logit < 0 ? logit * penalty : logit / penalty;
        copy[row * b.vocabulary + token] = (T)logit;
    }
}

size_t bytes_to_penalise(const uw_job *job) {
    if (!job->tensors[REPETITION_PENALTY].dtype) return 0;
    return ceil_div(uw_count(&job->tensors[LOGITS]) * uw_dtype_size(job->dtype), ALIGNMENT) * ALIGNMENT;
}

template <typename T> static void run(const uw_job *job) {
    batch b = batch_of(job);
    const uw_tensor *seen = &job->tensors[SEEN];
    history h = {per_row_of<float>(job, REPETITION_PENALTY), per_row_of<int32_t>(job, LATEST),
                 seen->dtype ? (const uint32_t *)seen->data : nullptr, seen->strides[0], seen->strides[1]};
    launch(job, penalise<T>, {b.rows * ceil_div(b.vocabulary, PER_BLOCK), THREADS}, (T *)job->scratch,
           data<T>(job, LOGITS), b, h);
}

const uw_job *after_penalty(const uw_job *job, uw_job *penalised) {
    if (!job->tensors[REPETITION_PENALTY].dtype) return job;
    void (*const runs[])(const uw_job *) = EACH_FLOAT(run);
    runs[job->dtype](job);
    *penalised = *job;
    penalised->tensors[LOGITS] = uw_dense(job->scratch, job->dtype, 2, job->tensors[LOGITS].shape);
    penalised->scratch = (char *)job->scratch + bytes_to_penalise(job);
    return penalised;
}
