/* The checks that every call passes before anything is launched. */
#pragma once

#include "core/op.h"

/* Checks the options and the inputs' descriptions, and overwrites the outputs with what they should be. */
uw_status uw_check_and_infer(const uw_op_definition *op, uw_tensor *tensors, const double *options);

/* Checks the outputs against the inferred ones, every pointer, and that no output overlaps what it must not.
 * When `preparing`, only the prepared inputs need memory. */
uw_status uw_check_memory(uw_context *ctx, const uw_op *op, const uw_tensor *tensors,
                          const uw_tensor *inferred, bool preparing);

/* Refuses tensors whose dtypes or shapes are not those that were prepared. */
uw_status uw_check_as_prepared(const uw_prepared *prepared, const uw_tensor *tensors);

bool uw_overlaps_itself(const uw_tensor *tensor);
bool uw_may_overlap(const uw_tensor *a, const uw_tensor *b);
bool uw_same_view(const uw_tensor *a, const uw_tensor *b);
