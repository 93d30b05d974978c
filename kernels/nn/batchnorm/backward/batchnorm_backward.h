#pragma once

enum { DX, DWEIGHT, DBIAS, DY, X, MEAN, INV_STD, WEIGHT };
enum { TRAINING };
