/* The job's d and c are [M, N], a is [M, K] and b is [K, N]. In a batch all four have two more axes in front,
 * which are 1 long in an a or b that the members share. c is absent when beta is 0, and K is 0 when alpha is.
 */
#pragma once

enum { D, A, B, C };
enum { ALPHA, BETA, TRANSPOSE_A, TRANSPOSE_B, ACTIVATION, PRECISION };
enum { BATCH_AXES = 2 };
