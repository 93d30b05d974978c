/* y = f(x), or swish(x) * up. The job's tensors are [rows, length]. */
#pragma once

#include "options.h"

enum { Y, X, UP };
