/* Folded as in the forward pass. */
#pragma once

enum { DX, DWEIGHT, DBIAS, DY, X, MEAN, RSTD, WEIGHT, DSUM };
enum { AXES };
enum { CENTRED = 1 };
