/* The job's y and a are [batch, rows, columns], and its d is a vector. */
#pragma once

#include <upwarp/linalg.h>

enum { Y, A, D };
enum { SIDE };
