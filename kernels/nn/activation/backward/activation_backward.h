/* dx = dy * f'(x), and for SwiGLU the gradients of both factors. The job's tensors are [rows, length]. */
#pragma once

#include "../options.h"

enum { DX, DUP, DY, X, UP };
