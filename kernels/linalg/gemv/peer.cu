// cuBLAS. Its GEMM with one column takes every float dtype, and picks its own matrix-vector kernels.
// Links: cublas
#include "gemv.h"
#include "harness/peer.cuh"

#include <cublas_v2.h>

static void *prepare(const uw_tensor *tensors, const double *options, cudaStream_t stream, int attempt) {
    constexpr size_t WORKSPACE_BYTES = 32 << 20;
    uw_dtype dtype = tensors[A].dtype;
    if (attempt > 1 || dtype > UW_BF16 || tensors[SCALES].dtype || tensors[C].dtype) return nullptr;
    auto handle = owned(cublasCreate, cublasDestroy);
    auto workspace = device_memory(WORKSPACE_BYTES);
    cublasSetStream(handle.get(), stream);
    cublasSetWorkspace(handle.get(), workspace.get(), WORKSPACE_BYTES);
    cudaDataType type = dtype == UW_F32 ? CUDA_R_32F : dtype == UW_F16 ? CUDA_R_16F : CUDA_R_16BF;
    int m = tensors[Y].shape[0], k = tensors[X].shape[0], pitch = tensors[A].shape[1];
    bool by_rows = options[TRANSPOSE] == 0;

    // The vector is a column on the right, or else a row on the left.
    return new peer_call{[=, alpha = (float)options[ALPHA], kept = workspace](const uw_tensor *t) {
        float zero = 0;
        auto multiply = [&](cublasOperation_t first, cublasOperation_t second, int rows, int columns,
                            int left, int left_pitch, int right, int right_pitch) {
            return cublasGemmEx(handle.get(), first, second, rows, columns, k, &alpha, t[left].data, type,
                                left_pitch, t[right].data, type, right_pitch, &zero, t[Y].data, type, rows,
                                CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT) == CUBLAS_STATUS_SUCCESS;
        };
        return attempt == 0
                   ? multiply(by_rows ? CUBLAS_OP_T : CUBLAS_OP_N, CUBLAS_OP_N, m, 1, A, pitch, X, k)
                   : multiply(CUBLAS_OP_N, by_rows ? CUBLAS_OP_N : CUBLAS_OP_T, 1, m, X, 1, A, pitch);
    }};
}

PEERS = {peer_of("cuBLAS", prepare), {}};
