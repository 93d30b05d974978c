/* Conversions to and from DLPack. They are inline, so only programs that include this header need DLPack's.
 */
#ifndef UPWARP_DLPACK_H
#define UPWARP_DLPACK_H

#include "tensor.h"

#include <dlpack/dlpack.h>

/** DLPack's description of a dtype. */
static inline DLDataType uw_dtype_to_dlpack(uw_dtype dtype) {
    enum { BOOL_CODE = 6, E4M3_CODE = 10, E5M2_CODE = 12 }; /* which older DLPack headers do not name */
    DLDataType type = {kDLFloat, (uint8_t)(8 * uw_dtype_size(dtype)), 1};
    if (dtype == UW_BF16) type.code = kDLBfloat;
    if (dtype >= UW_I8 && dtype <= UW_I64) type.code = kDLInt;
    if (dtype >= UW_U8 && dtype <= UW_U64) type.code = kDLUInt;
    if (dtype == UW_BOOL) type.code = BOOL_CODE;
    if (dtype == UW_C64 || dtype == UW_C128) type.code = kDLComplex;
    if (dtype == UW_E4M3 || dtype == UW_E5M2) type.code = dtype == UW_E4M3 ? E4M3_CODE : E5M2_CODE;
    return type;
}

/** A view of a DLPack tensor. Every op refuses the result if upwarp lacks its dtype or its rank. */
static inline uw_tensor uw_from_dlpack(const DLTensor *from) {
    int dtype = UW_F32;
    for (; dtype < UW_DTYPE_COUNT; dtype++) {
        DLDataType type = uw_dtype_to_dlpack((uw_dtype)dtype);
        if (type.code == from->dtype.code && type.bits == from->dtype.bits && from->dtype.lanes == 1) break;
    }
    char *data = from->data ? (char *)from->data + from->byte_offset : NULL;
    uw_tensor tensor = uw_dense(data, (uw_dtype)dtype, from->ndim, from->shape);
    for (int i = 0; from->strides && i < from->ndim && i < UW_MAX_RANK; i++)
        tensor.strides[i] = from->strides[i];
    return tensor;
}

/** A DLPack view of a tensor on a CUDA device. It points at the shape and strides inside `*tensor`. */
static inline DLTensor uw_to_dlpack(uw_tensor *tensor, int device) {
    DLTensor to = {tensor->data,
                   {kDLCUDA, device},
                   tensor->rank,
                   uw_dtype_to_dlpack(tensor->dtype),
                   tensor->shape,
                   tensor->strides,
                   0};
    return to;
}

#endif
