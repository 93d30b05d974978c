/* The job's y, x and scales are [batch, rows, columns]. A tile is the elements that share a scale. */
#pragma once

enum { Y, SCALES, X };
enum { FORMAT, PER, SCALE };
enum { TO_E4M3, TO_E5M2 };
enum { TILE_SIDE = 128 };
