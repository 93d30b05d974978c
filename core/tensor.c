/* The public tensor constructors and the table of dtypes. */
#include <upwarp.h>

static const struct {
    const char *name;
    size_t size;
} dtypes[UW_DTYPE_COUNT] = {
    [UW_NO_DTYPE] = {"absent", 0}, [UW_F32] = {"f32", 4},   [UW_F16] = {"f16", 2}, [UW_BF16] = {"bf16", 2},
    [UW_F64] = {"f64", 8},         [UW_I8] = {"i8", 1},     [UW_I16] = {"i16", 2}, [UW_I32] = {"i32", 4},
    [UW_I64] = {"i64", 8},         [UW_U8] = {"u8", 1},     [UW_U16] = {"u16", 2}, [UW_U32] = {"u32", 4},
    [UW_U64] = {"u64", 8},         [UW_BOOL] = {"bool", 1}, [UW_C64] = {"c64", 8}, [UW_C128] = {"c128", 16},
    [UW_E4M3] = {"e4m3", 1},       [UW_E5M2] = {"e5m2", 1},
};

size_t uw_dtype_size(uw_dtype dtype) { return (unsigned)dtype < UW_DTYPE_COUNT ? dtypes[dtype].size : 0; }

const char *uw_dtype_name(uw_dtype dtype) {
    return (unsigned)dtype < UW_DTYPE_COUNT ? dtypes[dtype].name : "an unknown dtype";
}

uw_tensor uw_dense(void *data, uw_dtype dtype, int rank, const int64_t *shape) {
    uw_tensor tensor = {.data = data, .dtype = dtype, .rank = rank};
    if (rank > UW_MAX_RANK) return tensor;
    uint64_t stride = 1; /* unsigned, since an absurd shape is only refused later */
    for (int i = rank - 1; i >= 0; i--) {
        tensor.shape[i] = shape[i];
        tensor.strides[i] = (int64_t)stride;
        stride *= (uint64_t)shape[i];
    }
    return tensor;
}

uw_tensor uw_vector(void *data, uw_dtype dtype, int64_t length) { return uw_dense(data, dtype, 1, &length); }

uw_tensor uw_matrix(void *data, uw_dtype dtype, int64_t rows, int64_t columns) {
    return uw_dense(data, dtype, 2, (int64_t[]){rows, columns});
}

uw_tensor uw_transposed(uw_tensor tensor) {
    if (tensor.rank < 2 || tensor.rank > UW_MAX_RANK) return tensor;
    uw_tensor swapped = tensor;
    for (int i = 1; i <= 2; i++) {
        swapped.shape[tensor.rank - i] = tensor.shape[tensor.rank - 3 + i];
        swapped.strides[tensor.rank - i] = tensor.strides[tensor.rank - 3 + i];
    }
    return swapped;
}

int64_t uw_count(const uw_tensor *tensor) {
    uint64_t count = 1;
    for (int i = 0; i < tensor->rank && i < UW_MAX_RANK; i++) count *= (uint64_t)tensor->shape[i];
    return (int64_t)count;
}
