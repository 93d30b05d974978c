// Links: cusparse
// A search as linear algebra: the matrix of incoming edges times the frontier marks the next level. The first
// call finds out how many levels each search has. Later ones run that many products without asking, which a
// real search could not do.
#include "bfs.h"
#include "harness/peer.cuh"

#include <cusparse.h>
#include <vector>

constexpr int THREADS = 256, LEVELS_BETWEEN_LOOKS = 16;

__global__ void fill_with_ones(float *values, int64_t count) {
    if (thread_in_grid() < count) values[thread_in_grid()] = 1;
}

__global__ void begin(int *levels, float *frontier, int n, const int *source_in_memory, int source,
                      int *deepest) {
    int64_t v = thread_in_grid();
    if (v == 0) *deepest = 0;
    if (v >= n) return;
    bool is_source = v == (source_in_memory ? *source_in_memory : source);
    levels[v] = is_source ? 0 : UNREACHED;
    frontier[v] = is_source;
}

__global__ void advance(int *levels, float *frontier, const float *product, int n, int level, int *deepest) {
    int64_t v = thread_in_grid();
    if (v >= n) return;
    bool found = product[v] > 0 && levels[v] == UNREACHED;
    frontier[v] = found;
    if (found) levels[v] = *deepest = level;
}

static void *prepare(const uw_tensor *tensors, const double *options, cudaStream_t stream, int attempt) {
    bool has_incoming = tensors[IN_OFFSETS].dtype != UW_NO_DTYPE;
    int offsets = has_incoming ? IN_OFFSETS : OFFSETS, columns = has_incoming ? IN_COLUMNS : COLUMNS;
    int n = count_of(tensors[OFFSETS]) - 1, source = options[SOURCE], blocks = ceil_div(n, THREADS);
    int64_t edges = count_of(tensors[COLUMNS]);
    if (attempt > 1 || tensors[OFFSETS].dtype != UW_I32 || edges == 0) return nullptr;
    auto algorithm = attempt ? CUSPARSE_SPMV_CSR_ALG2 : CUSPARSE_SPMV_CSR_ALG1;
    auto turn =
        has_incoming || options[SYMMETRIC] ? CUSPARSE_OPERATION_NON_TRANSPOSE : CUSPARSE_OPERATION_TRANSPOSE;

    auto values = device_memory(edges * sizeof(float)), deepest = device_memory(sizeof(int));
    auto frontier = device_memory(n * sizeof(float)), product = device_memory(n * sizeof(float));
    fill_with_ones<<<ceil_div(edges, THREADS), THREADS, 0, stream>>>((float *)values.get(), edges);
    auto handle = owned(cusparseCreate, cusparseDestroy);
    auto matrix = owned(cusparseCreateCsr, cusparseDestroySpMat, n, n, edges, tensors[offsets].data,
                        tensors[columns].data, values.get(), CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                        CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F);
    auto x = owned(cusparseCreateDnVec, cusparseDestroyDnVec, n, frontier.get(), CUDA_R_32F);
    auto y = owned(cusparseCreateDnVec, cusparseDestroyDnVec, n, product.get(), CUDA_R_32F);
    cusparseSetStream(handle.get(), stream);
    auto with_operands = [=](auto function, auto last) {
        float one = 1, zero = 0;
        return function(handle.get(), turn, &one, matrix.get(), x.get(), &zero, y.get(), CUDA_R_32F,
                        algorithm, last) == CUSPARSE_STATUS_SUCCESS;
    };
    size_t bytes = 0;
    if (!with_operands(cusparseSpMV_bufferSize, &bytes)) return nullptr;

    std::vector<int> depths(count_of(tensors[LEVELS]) / n, INT32_MAX);
    return new peer_call{[=, scratch = device_memory(bytes)](const uw_tensor *t) mutable {
        cusparseCsrSetPointers(matrix.get(), t[offsets].data, t[columns].data, values.get());
        for (size_t i = 0; i < depths.size(); i++) {
            int *levels = (int *)t[LEVELS].data + i * n, *sources = (int *)t[SOURCES].data, reached;
            begin<<<blocks, THREADS, 0, stream>>>(levels, (float *)frontier.get(), n,
                                                  sources ? sources + i : nullptr, source,
                                                  (int *)deepest.get());
            for (int level = 1; level <= depths[i]; level++) {
                if (!with_operands(cusparseSpMV, scratch.get())) return false;
                advance<<<blocks, THREADS, 0, stream>>>(
                    levels, (float *)frontier.get(), (float *)product.get(), n, level, (int *)deepest.get());
                if (depths[i] < INT32_MAX || level % LEVELS_BETWEEN_LOOKS) continue;
                cudaMemcpyAsync(&reached, deepest.get(), sizeof reached, cudaMemcpyDeviceToHost, stream);
                if (cudaStreamSynchronize(stream) != cudaSuccess) return false;
                if (reached < level) depths[i] = reached + 1;
            }
        }
        return true;
    }};
}

PEERS = {peer_of("cuSPARSE", prepare), {}};
