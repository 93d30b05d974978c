/* Tensors: small by-value views of memory that the caller owns. */
#ifndef UPWARP_TENSOR_H
#define UPWARP_TENSOR_H

#include "status.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { UW_MAX_RANK = 8 };

/** The type of a tensor's elements. */
typedef enum {
    UW_NO_DTYPE, /**< marks an absent tensor */
    UW_F32,
    UW_F16,
    UW_BF16,
    UW_F64,
    UW_I8,
    UW_I16,
    UW_I32,
    UW_I64,
    UW_U8,
    UW_U16,
    UW_U32,
    UW_U64,
    UW_BOOL,
    UW_C64,  /**< complex: two f32 */
    UW_C128, /**< complex: two f64 */
    UW_E4M3, /**< 8-bit float up to 448, with NaN but no infinity: PyTorch's float8_e4m3fn */
    UW_E5M2, /**< 8-bit float with the range of f16 */
    UW_DTYPE_COUNT
} uw_dtype;

/** A view of device memory. All zeros is an absent tensor, for optional arguments. */
typedef struct {
    void *data; /**< the element at index zero, aligned to its own size */
    uw_dtype dtype;
    int rank;
    int64_t shape[UW_MAX_RANK];
    int64_t strides[UW_MAX_RANK]; /**< in elements; may be negative, and zero in an input */
} uw_tensor;

/** A contiguous row-major tensor. A rank over UW_MAX_RANK gives a tensor that every op refuses. */
UW_API uw_tensor uw_dense(void *data, uw_dtype dtype, int rank, const int64_t *shape);

/** A contiguous vector. */
UW_API uw_tensor uw_vector(void *data, uw_dtype dtype, int64_t length);

/** A contiguous row-major matrix. */
UW_API uw_tensor uw_matrix(void *data, uw_dtype dtype, int64_t rows, int64_t columns);

/** The same memory with the last two axes swapped. Nothing is copied. */
UW_API uw_tensor uw_transposed(uw_tensor tensor);

/** The number of elements. */
UW_API int64_t uw_count(const uw_tensor *tensor);

/** Bytes per element, or 0 for an unknown dtype. */
UW_API size_t uw_dtype_size(uw_dtype dtype);

/** The dtype's short name, such as "bf16". */
UW_API const char *uw_dtype_name(uw_dtype dtype);

#endif
