/* The job's x and y are [outer, C, inner]: see descriptor.h. */
#pragma once

enum { Y, MEAN, INV_STD, NEW_RUNNING_MEAN, NEW_RUNNING_VAR, X, WEIGHT, BIAS, RUNNING_MEAN, RUNNING_VAR };
enum { TRAINING, MOMENTUM, EPS };
