/* The names that layernorm's code needs. MEAN and BIAS come after the op's tensors, and are always absent. */
#pragma once

enum { Y, SUM, RSTD, X, WEIGHT, RESIDUAL, MEAN, BIAS };
enum { AXES, EPS };
enum { CENTRED = 0 };
