// cuSPARSE with each of its algorithms for CSR, COO and sliced ELL. Converting the matrix and preprocessing
// it are not timed.

// Links: cusparse
#include "harness/peer.cuh"
#include "spmv.h"

#include <cusparse.h>
#include <vector>

enum format { CSR, COO, SLICED_ELL };

static const struct {
    format form;
    cusparseSpMVAlg_t algorithm;
    int slice;
} attempts[] = {{CSR, CUSPARSE_SPMV_CSR_ALG1},
                {CSR, CUSPARSE_SPMV_CSR_ALG2},
                {COO, CUSPARSE_SPMV_COO_ALG1},
                {COO, CUSPARSE_SPMV_COO_ALG2},
                {SLICED_ELL, CUSPARSE_SPMV_SELL_ALG1, 32},
                {SLICED_ELL, CUSPARSE_SPMV_SELL_ALG1, 128}};

template <typename T> static std::vector<T> download(const uw_tensor &tensor) {
    std::vector<T> copy(count_of(tensor));
    cudaMemcpy(copy.data(), tensor.data, copy.size() * sizeof(T), cudaMemcpyDefault);
    return copy;
}

struct matrix {
    cusparseSpMatDescr_t descriptor = nullptr;
    std::vector<std::shared_ptr<void>> arrays;

    template <typename T> void *upload(const std::vector<T> &from) {
        arrays.push_back(device_memory(from.size() * sizeof(T)));
        cudaMemcpy(arrays.back().get(), from.data(), from.size() * sizeof(T), cudaMemcpyDefault);
        return arrays.back().get();
    }
    ~matrix() {
        if (descriptor) cusparseDestroySpMat(descriptor);
    }
};

constexpr cusparseIndexType_t INDEX = CUSPARSE_INDEX_32I;
constexpr cusparseIndexBase_t BASE = CUSPARSE_INDEX_BASE_ZERO;

// Leaves no descriptor if padding would double the matrix.
static void make_sliced_ell(matrix &a, const uw_tensor *t, int slice) {
    std::vector<int> offsets = download<int>(t[OFFSETS]), starts = {0};
    int rows = count_of(t[Y]);
    for (int first = 0; first < rows; first += slice) {
        int64_t width = 0;
        for (int row = first; row < std::min(first + slice, rows); row++)
            width = std::max<int64_t>(width, offsets[row + 1] - offsets[row]);
        if (starts.back() + width * slice > std::min<int64_t>(2ll * offsets[rows], INT32_MAX)) return;
        starts.push_back(starts.back() + width * slice);
    }
    std::vector<int> columns = download<int>(t[COLUMNS]), padded_columns(starts.back(), -1);
    std::vector<float> values = download<float>(t[VALUES]), padded_values(starts.back());
    for (int row = 0; row < rows; row++)
        for (int i = offsets[row], to = starts[row / slice] + row % slice; i < offsets[row + 1];
             i++, to += slice) {
            padded_columns[to] = columns[i];
            padded_values[to] = values[i];
        }
    cusparseCreateSlicedEll(&a.descriptor, rows, count_of(t[X]), values.size(), starts.back(), slice,
                            a.upload(starts), a.upload(padded_columns), a.upload(padded_values), INDEX, INDEX,
                            BASE, CUDA_R_32F);
}

static void make_matrix(matrix &a, cusparseHandle_t handle, const uw_tensor *t, int attempt) {
    int64_t rows = count_of(t[Y]), columns = count_of(t[X]), entries = count_of(t[VALUES]);
    if (attempts[attempt].form == SLICED_ELL) return make_sliced_ell(a, t, attempts[attempt].slice);
    if (attempts[attempt].form == CSR) {
        cusparseCreateCsr(&a.descriptor, rows, columns, entries, t[OFFSETS].data, t[COLUMNS].data,
                          t[VALUES].data, INDEX, INDEX, BASE, CUDA_R_32F);
        return;
    }
    a.arrays.push_back(device_memory(entries * sizeof(int)));
    int *row_of_entry = (int *)a.arrays.back().get();
    cusparseXcsr2coo(handle, (const int *)t[OFFSETS].data, entries, rows, row_of_entry, BASE);
    cusparseCreateCoo(&a.descriptor, rows, columns, entries, row_of_entry, t[COLUMNS].data, t[VALUES].data,
                      INDEX, BASE, CUDA_R_32F);
}

static void *prepare(const uw_tensor *tensors, const double *, cudaStream_t stream, int attempt) {
    if (attempt == sizeof attempts / sizeof *attempts || tensors[OFFSETS].dtype != UW_I32 ||
        tensors[COLUMNS].dtype != UW_I32)
        return nullptr;
    auto handle = owned(cusparseCreate, cusparseDestroy);
    cusparseSetStream(handle.get(), stream);
    auto a = std::make_shared<matrix>();
    make_matrix(*a, handle.get(), tensors, attempt);
    if (!a->descriptor) return nullptr;

    auto vector = [tensors](int t) {
        return owned(cusparseCreateDnVec, cusparseDestroyDnVec, count_of(tensors[t]), tensors[t].data,
                     CUDA_R_32F);
    };
    auto step = [=, x = vector(X), y = vector(Y)](auto function, const uw_tensor *t, auto last) {
        static const float one = 1, zero = 0;
        cusparseDnVecSetValues(x.get(), t[X].data);
        cusparseDnVecSetValues(y.get(), t[Y].data);
        return function(handle.get(), CUSPARSE_OPERATION_NON_TRANSPOSE, &one, a->descriptor, x.get(), &zero,
                        y.get(), CUDA_R_32F, attempts[attempt].algorithm, last) == CUSPARSE_STATUS_SUCCESS;
    };
    size_t bytes = 0;
    step(cusparseSpMV_bufferSize, tensors, &bytes);
    auto scratch = device_memory(bytes);
    step(cusparseSpMV_preprocess, tensors, scratch.get());
    cudaDeviceSynchronize();
    return new peer_call{[=](const uw_tensor *t) {
        if (attempts[attempt].form == CSR)
            cusparseCsrSetPointers(a->descriptor, t[OFFSETS].data, t[COLUMNS].data, t[VALUES].data);
        if (attempts[attempt].form == COO)
            cusparseCooSetPointers(a->descriptor, a->arrays[0].get(), t[COLUMNS].data, t[VALUES].data);
        return step(cusparseSpMV, t, scratch.get());
    }};
}

PEERS = {peer_of("cuSPARSE", prepare), {}};
