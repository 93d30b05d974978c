/* The job's tensors are folded to [rows, columns], [rows] or [columns]. rmsnorm shares this folder's code:
 * its own header gives the same names, and CENTRED tells the two apart. */
#pragma once

enum { Y, SUM, MEAN, RSTD, X, WEIGHT, BIAS, RESIDUAL };
enum { AXES, EPS };
enum { CENTRED = 1 };
