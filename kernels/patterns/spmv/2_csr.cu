// COO's atomics queue up on long rows. CSR keeps each row's entries together, so one thread can own a row and
// add them in a register. It reads the caller's arrays as they are, so it must check every index.
#include "csr.cuh"

constexpr int THREADS = 256;

__global__ void spmv_csr(float *y, csr a, const float *x, unsigned *bad_data) {
    int64_t row = thread_in_grid();
    if (row >= a.rows) return;
    span s = span_of(a, row);
    if (!is_sound(a, row, s)) return report_bad_data(bad_data, UW_BAD_OFFSETS);
    float sum = 0;
    for (int64_t i = s.start; i < s.end; i++) {
        int64_t column = index_at(a.columns, i);
        if (!has_column(a, column)) return report_bad_data(bad_data, UW_BAD_INDEX);
        sum += a.values[i] * x[column];
    }
    y[row] = sum;
}

static void run(const uw_job *job) {
    csr a = csr_of(job);
    spmv_csr<<<ceil_div(a.rows, THREADS), THREADS, 0, job->stream>>>(data<float>(job, Y), a,
                                                                     data<float>(job, X), job->bad_data);
}

RUNG(spmv_csr) = {
    .name = "csr",
    .idea = "a thread for each row, and no atomics",
    .architectures = UW_ANY_GPU,
    .layouts = ALL_DENSE,
    .launch = ONLY_F32(run),
};
