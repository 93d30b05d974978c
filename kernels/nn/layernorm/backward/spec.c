#include "layernorm_backward.h"

#include "gradient_spec.h"

const spec layernorm_backward_spec = NORM_GRADIENT_SPEC;
