/* Linear algebra. */
#ifndef UPWARP_LINALG_H
#define UPWARP_LINALG_H

#include "context.h"
#include "tensor.h"

/** d = alpha * a b + beta * c, for f32, f16 or bf16, summed in f32. `a` is M x K and `b` is K x N; pass
 * `uw_transposed(b)` for one stored N x K. `c` may be absent, may broadcast to M x N and may be `d`. It is
 * not read when beta is 0, nor are `a` and `b` when alpha is 0. One or two more axes in front of `a` or `b`
 * make a batch, and broadcast against each other. */
UW_API uw_status uw_gemm(uw_context *ctx, uw_tensor d, uw_tensor a, uw_tensor b, uw_tensor c, double alpha,
                         double beta);

/** What a product does to each output before it rounds it. */
typedef enum {
    UW_FUSED_NONE,
    UW_FUSED_RELU,
    UW_FUSED_GELU, /**< the exact form, with erf */
    UW_FUSED_GELU_TANH,
    UW_FUSED_SWISH
} uw_fused_activation;

/** The least accuracy that an f32 product may have. 16-bit products ignore it. */
typedef enum {
    UW_PRECISION_F32,
    UW_PRECISION_TF32, /**< inputs may be rounded to 11 significant bits, for the tensor cores */
    UW_PRECISION_SPLIT /**< the tensor cores may multiply high and low parts, about as exactly as in f32 */
} uw_precision;

/** d = activation(alpha * a b + beta * c), and otherwise like `uw_gemm`. A bias is a `c` of N elements. */
UW_API uw_status uw_gemm_fused(uw_context *ctx, uw_tensor d, uw_tensor a, uw_tensor b, uw_tensor c,
                               double alpha, double beta, uw_fused_activation activation,
                               uw_precision precision);

/** d = (a * scale_a) (b * scale_b)^T, in bf16. `a` is M x K and `b` is N x K, both e4m3 or both e5m2. A scale
 * (f32) has one element, one for each row ([M, 1] or [N, 1]), or one for each block: 1 x 128 of `a` and
 * 128 x 128 of `b`, with partial blocks at the edges. On sm_90 each 128 of K is summed by the tensor cores,
 * which keep fewer bits than f32, and those sums are added in f32. */
UW_API uw_status uw_gemm_fp8(uw_context *ctx, uw_tensor d, uw_tensor a, uw_tensor b, uw_tensor scale_a,
                             uw_tensor scale_b);

/** uw_gemm_fp8 for groups of rows, each with its own matrix in `b`, which is [groups, N, K]. `sizes` (i32, on
 * the GPU) counts each group's rows. If `a` is [rows, K] the groups follow one another; if it is [groups,
 * rows, K] each fills the front of its own part. Rows of `d` in no group are undefined. Scales have their
 * operand's rank, or one element; for bf16 they are absent. A size that is negative or does not fit is bad
 * data. */
UW_API uw_status uw_grouped_gemm(uw_context *ctx, uw_tensor d, uw_tensor a, uw_tensor b, uw_tensor scale_a,
                                 uw_tensor scale_b, uw_tensor sizes);

/** A triangle includes the diagonal, which starts at the top left corner. */
typedef enum { UW_FULL, UW_LOWER, UW_UPPER } uw_matrix_part;

/** d = a b for matrices of f32, f16 or bf16, where all but the named part of each is taken as zeros, whatever
 * it holds. Those zeros may or may not turn an infinity in the other matrix into NaN. In 16 bits the
 * workspace has a copy of each triangular input. */
UW_API uw_status uw_trmm(uw_context *ctx, uw_tensor d, uw_tensor a, uw_tensor b, uw_matrix_part a_part,
                         uw_matrix_part b_part);

/** d = a b for a symmetric `a`, of which only the lower or the upper triangle is read. For b a, pass `d` and
 * `b` transposed. The workspace has a copy of `a`. */
UW_API uw_status uw_symm(uw_context *ctx, uw_tensor d, uw_tensor a, uw_tensor b, bool upper);

/** Solves a x = b in f32, by Gaussian elimination with partial pivoting. `a` is [..., n, n], and `b` and `x`
 * are [..., n, k] or [..., n]. `x` may be `b`. `info` (i32, [...]) may be absent. It is 0, or for a singular
 * matrix the first step, counted from 1, whose pivot was exactly zero; that matrix's `x` is all NaN. Past n =
 * 64, or for many columns, the workspace is about the size of `a` and `b`. */
UW_API uw_status uw_solve(uw_context *ctx, uw_tensor x, uw_tensor info, uw_tensor a, uw_tensor b);

/** The inverses of the f32 matrices [..., n, n], with `info` and the workspace as in uw_solve. `x` may be
 * `a`. */
UW_API uw_status uw_inverse(uw_context *ctx, uw_tensor x, uw_tensor info, uw_tensor a);

/** y = alpha * scales * (a x) + beta * c, summed in f32. `a` is M x K, stored by rows or by columns. It is
 * f32, f16 or bf16 with `x` alike, or FP8 with `x` in f16 or bf16; `y` and `c` have the dtype of `x`.
 * `scales` (f32; one, or M x 1) and `c` may be absent, and `c` may be `y`. It is not read when beta is 0.
 *
 * If `a` and `x` are i8, the sum is exact. With `scales`, `y` and `c` are then f32 and K is at most 131071.
 * Otherwise `y` is the sum as an i32, modulo 2^32, alpha must be 1, and `c` absent. */
UW_API uw_status uw_gemv(uw_context *ctx, uw_tensor y, uw_tensor a, uw_tensor x, uw_tensor scales,
                         uw_tensor c, double alpha, double beta);

typedef enum { UW_LEFT, UW_RIGHT } uw_side;

/** y = diag(d) a, which scales the rows, or with UW_RIGHT y = a diag(d), which scales the columns. `a` is a
 * matrix or a batch of them in f32, f16 or bf16, and `d` is a vector. `y` may be `a`. */
UW_API uw_status uw_dgmm(uw_context *ctx, uw_tensor y, uw_tensor a, uw_tensor d, uw_side side);

/** Which elements of [..., rows, columns] share a scale, and the shape of the scales. */
typedef enum {
    UW_PER_TENSOR, /**< all; every length is 1 */
    UW_PER_ROW,    /**< [..., rows, 1] */
    UW_PER_GROUP,  /**< 1 x 128: [..., rows, ceil(columns / 128)] */
    UW_PER_BLOCK   /**< 128 x 128: [..., ceil(rows / 128), ceil(columns / 128)] */
} uw_granularity;

/** Converts `x` (f32, f16 or bf16) to the FP8 dtype of `y`, so that x is about y * scales. A scale (f32) is
 * the largest finite |x| that shares it over the format's largest number, and at least 2^-126; it is 1 if
 * that |x| is 0. If `scale` is not NaN, it is every scale. y is the f32 quotient x / scale, rounded to
 * nearest even. What is too large, infinity included, saturates, and NaN stays NaN. */
UW_API uw_status uw_quantize(uw_context *ctx, uw_tensor y, uw_tensor scales, uw_tensor x, uw_granularity per,
                             double scale);

#endif
