/* The job's levels are [searches, vertices], and its other tensors are vectors or absent. */
#pragma once

enum { LEVELS, OFFSETS, COLUMNS, IN_OFFSETS, IN_COLUMNS, SOURCES };
enum { SOURCE, SYMMETRIC };
enum { UNREACHED = -1 };
