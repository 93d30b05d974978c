/* MEAN and DBIAS come after the op's tensors, and are always absent. */
#pragma once

enum { DX, DWEIGHT, DY, X, RSTD, WEIGHT, DSUM, MEAN, DBIAS };
enum { AXES };
enum { CENTRED = 0 };
