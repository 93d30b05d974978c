/* The tensors of solve, and of inverse, which has no b. In the job they are [matrices, rows, columns], and
 * info is a vector. */
#pragma once

enum { X, INFO, A, B };
