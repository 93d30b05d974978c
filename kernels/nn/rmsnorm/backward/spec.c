#include "rmsnorm_backward.h"

#include "kernels/nn/layernorm/backward/gradient_spec.h"

const spec rmsnorm_backward_spec = NORM_GRADIENT_SPEC;
