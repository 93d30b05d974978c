/* What the descriptors of the two passes share. */
#pragma once

#include "core/op.h"
#include "rope.h"

#include <upwarp/nn.h>

enum { ROPE_RUNGS = 3 };

extern const uw_rung *const uw_rope_rungs[ROPE_RUNGS];
extern const char *const uw_rope_pairings[], *const uw_rope_scalings[];

#define ROPE_OPTION_LIST                                                                                     \
    {                                                                                                        \
        [PAIRING] = {"pairing", "halves: i turns with i + d/2; interleaved: 2i with 2i + 1",                 \
                     UW_OPTION_CHOICE, NAN, uw_rope_pairings},                                               \
        [BASE] = {"base", "pair i turns by base^(-2i/d) radians a position", UW_OPTION_REAL, 10000},         \
        [ROTARY_DIM] = {"rotary_dim", "d: only the first d values of a head turn; 0 for all",                \
                        UW_OPTION_INTEGER, 0},                                                               \
        [SCALING] = {"scaling", "which frequencies are divided by factor: none, all or the slow",            \
                     UW_OPTION_CHOICE, UW_ROPE_UNSCALED, uw_rope_scalings},                                  \
        [FACTOR] = {"factor", "how far the scaling stretches the context", UW_OPTION_REAL, 1},               \
        [LOW_FREQ_FACTOR] = {"low_freq_factor", "llama3 fully scales pairs with fewer turns than this",      \
                             UW_OPTION_REAL, 1},                                                             \
        [HIGH_FREQ_FACTOR] = {"high_freq_factor", "llama3 keeps pairs with more turns than this",            \
                              UW_OPTION_REAL, 4},                                                            \
        [ORIGINAL_LENGTH] = {"original_length", "the positions over which llama3 counts turns",              \
                             UW_OPTION_REAL, 8192},                                                          \
    }

#define ROPE_POSITIONS                                                                                       \
    {                                                                                                        \
        "positions", "i32 or i64 that broadcast to [..., tokens]; 0, 1, 2 ... if absent",                    \
            .optional = true, .has_own_dtype = true                                                          \
    }

uw_status uw_infer_rope(const uw_op *op, uw_tensor *tensors, const double *options);
void uw_arrange_rope(uw_job *job, uw_tensor *views, int direction);
const uw_rung *uw_choose_rope(const uw_job *job);
uw_status uw_call_rope(uw_context *ctx, const uw_op *op, const uw_tensor *tensors, uw_rope_options options);
