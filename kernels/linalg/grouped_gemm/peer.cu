// A call for each group. The host must know the sizes for that, and reading them is not timed.

// Links: cublasLt
#include "kernels/linalg/gemm_fp8/cublas.cuh"

#include <algorithm>

static void *prepare(const uw_tensor *tensors, const double *, cudaStream_t stream, int attempt) {
    std::vector<int> sizes(count_of(tensors[SIZES]));
    cudaMemcpy(sizes.data(), tensors[SIZES].data, sizes.size() * sizeof(int), cudaMemcpyDefault);
    std::vector<peer_call> calls;
    for (size_t group = 0, first_row = 0; group < sizes.size(); first_row += sizes[group++]) {
        if (sizes[group] == 0) continue;
        calls.push_back(scaled_product(tensors, stream, attempt, group, first_row, sizes[group]));
        if (!calls.back()) return nullptr;
    }
    return new peer_call{[=](const uw_tensor *t) {
        return std::all_of(calls.begin(), calls.end(), [t](const peer_call &call) { return call(t); });
    }};
}

PEERS = {peer_of("cuBLASLt block-scaled", prepare), {}};
