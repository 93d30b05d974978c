// cuBLASLt's block-scaled product, with each kernel that it suggests. It stores matrices by columns, so it is
// asked for d' = b a'. It wants a's scales column by column; transposing them is not timed.
#pragma once

#include "harness/peer.cuh"
#include "product.h"

#include <cublasLt.h>
#include <vector>

constexpr int SUGGESTIONS = 4;
constexpr size_t WORKSPACE_BYTES = 32 << 20;

static std::shared_ptr<void> transposed_scales(const float *on_gpu, int64_t rows, int64_t blocks) {
    std::vector<float> by_rows(rows * blocks), by_columns(rows * blocks);
    cudaMemcpy(by_rows.data(), on_gpu, by_rows.size() * sizeof(float), cudaMemcpyDefault);
    for (int64_t i = 0; i < rows * blocks; i++) by_columns[i % blocks * rows + i / blocks] = by_rows[i];
    auto copy = device_memory(by_columns.size() * sizeof(float));
    cudaMemcpy(copy.get(), by_columns.data(), by_columns.size() * sizeof(float), cudaMemcpyDefault);
    return copy;
}

// For `m` rows from `first_row`, with one group's matrix. The call is empty if there is no such attempt.
static peer_call scaled_product(const uw_tensor *tensors, cudaStream_t stream, int attempt, int64_t group,
                                int64_t first_row, int64_t m) {
#if CUDART_VERSION >= 12090 // older toolkits lack these scales
    if (tensors[A].dtype != UW_E4M3 || tensors[A].rank != 2 || tensors[SCALE_A].rank != 2) return {};
    int64_t n = tensors[D].shape[1], k = tensors[A].shape[1], blocks = ceil_div(k, SCALE_BLOCK);
    if (tensors[SCALE_A].shape[1] != blocks || blocks % 4 || m % 4) return {};
    auto layout = [](cudaDataType type, int64_t inner, int64_t outer) {
        return owned(cublasLtMatrixLayoutCreate, cublasLtMatrixLayoutDestroy, type, inner, outer, inner);
    };
    auto a = layout(CUDA_R_8F_E4M3, k, m), b = layout(CUDA_R_8F_E4M3, k, n), d = layout(CUDA_R_16BF, n, m);
    auto handle = owned(cublasLtCreate, cublasLtDestroy);
    auto product = owned(cublasLtMatmulDescCreate, cublasLtMatmulDescDestroy, CUBLAS_COMPUTE_32F, CUDA_R_32F);
    auto set = [&](cublasLtMatmulDescAttributes_t name, auto value) {
        cublasLtMatmulDescSetAttribute(product.get(), name, &value, sizeof value);
    };
    auto of_a = transposed_scales((const float *)tensors[SCALE_A].data + first_row * blocks, m, blocks);
    set(CUBLASLT_MATMUL_DESC_TRANSA, (int32_t)CUBLAS_OP_T);
    set(CUBLASLT_MATMUL_DESC_A_SCALE_MODE, (int32_t)CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F);
    set(CUBLASLT_MATMUL_DESC_B_SCALE_MODE, (int32_t)CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F);
    set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER,
        (const float *)tensors[SCALE_B].data + group * ceil_div(n, SCALE_BLOCK) * blocks);
    set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, of_a.get());

    auto limits = owned(cublasLtMatmulPreferenceCreate, cublasLtMatmulPreferenceDestroy);
    cublasLtMatmulPreferenceSetAttribute(limits.get(), CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                         &WORKSPACE_BYTES, sizeof WORKSPACE_BYTES);
    cublasLtMatmulHeuristicResult_t suggestions[SUGGESTIONS];
    int count = 0;
    cublasLtMatmulAlgoGetHeuristic(handle.get(), product.get(), b.get(), a.get(), d.get(), d.get(),
                                   limits.get(), SUGGESTIONS, suggestions, &count);
    if (attempt >= count) return {};
    return [=, kept = of_a, algorithm = suggestions[attempt].algo,
            workspace = device_memory(WORKSPACE_BYTES)](const uw_tensor *t) {
        float one = 1, zero = 0;
        bf16 *out = (bf16 *)t[D].data + first_row * n;
        return cublasLtMatmul(handle.get(), product.get(), &one, (char *)t[B].data + group * n * k, b.get(),
                              (char *)t[A].data + first_row * k, a.get(), &zero, out, d.get(), out, d.get(),
                              &algorithm, workspace.get(), WORKSPACE_BYTES, stream) == CUBLAS_STATUS_SUCCESS;
    };
#else
    return {};
#endif
}
