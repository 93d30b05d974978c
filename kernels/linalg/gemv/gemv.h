/* The job's a is M x K, with any transposition done, and its scales, if any, are M long with a stride of 0 or
 * more. */
#pragma once

enum { Y, A, X, SCALES, C };
enum { ALPHA, BETA, TRANSPOSE };
