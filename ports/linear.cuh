// Which of gemm's calls the ports take: d = alpha a b' in 16 bits, where b is stored as a linear layer's
// weights are, and every row is whole 16-byte chunks.
#pragma once

#include "harness/peer.cuh"
#include "kernels/linalg/gemm/gemm.h"

#include <climits>

struct linear_sizes {
    int m, n, k, batch;
    float alpha;
};

static inline bool is_batch_of_linears(const uw_tensor *t, const double *options, linear_sizes *sizes) {
    constexpr int CHUNK = 8;
    if (t[D].dtype == UW_F32 || t[C].dtype != UW_NO_DTYPE || options[ACTIVATION] != (int)UW_FUSED_NONE ||
        options[TRANSPOSE_A] != 0 || options[TRANSPOSE_B] == 0 || options[ALPHA] == 0)
        return false;
    auto length = [t](int tensor, int from_end) { return t[tensor].shape[t[tensor].rank - from_end]; };
    int64_t m = length(D, 2), n = length(D, 1), k = length(A, 1);
    if (uw_count(&t[D]) == 0 || k == 0 || n % CHUNK || k % CHUNK) return false;
    int64_t batch = uw_count(&t[D]) / (m * n);
    if (uw_count(&t[A]) != batch * m * k || uw_count(&t[B]) != batch * n * k) return false; // it broadcasts
    for (int64_t size : {m, n, k, batch})
        if (size > INT_MAX / 2) return false; // tiles are counted in int, rounding up
    *sizes = {(int)m, (int)n, (int)k, (int)batch, (float)options[ALPHA]};
    return true;
}

// For the generated ports: one product, with no alpha.
static inline bool is_linear(const uw_tensor *t, const double *options, linear_sizes *s) {
    constexpr int LONGEST = 1 << 22; // so that the tiles fit any axis of a grid
    return is_batch_of_linears(t, options, s) && t[D].rank == 2 && options[ALPHA] == 1 && s->m <= LONGEST &&
           s->n <= LONGEST && s->k <= LONGEST;
}

static inline int device_attribute(cudaDeviceAttr which) {
    int device = 0, value = 0;
    cudaGetDevice(&device);
    cudaDeviceGetAttribute(&value, which, device);
    return value;
}

// For the ports that use wgmma, which is Hopper's alone.
static inline bool is_linear_on_hopper(const uw_tensor *t, const double *options, linear_sizes *sizes) {
    return device_attribute(cudaDevAttrComputeCapabilityMajor) == 9 && is_batch_of_linears(t, options, sizes);
}
