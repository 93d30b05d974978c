/* The job's tensors are vectors. A matrix of `rows` has `rows` + 1 offsets into its values and columns. */
#pragma once

enum { Y, VALUES, OFFSETS, COLUMNS, X };
