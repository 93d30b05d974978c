/* For filter1d and filter2d alike, the job's x and y are [images, height, width] and its weights are
 * [height, width]. A signal is an image one row high. */
#pragma once

enum { Y, X, WEIGHTS };
enum { BORDER };
enum { SHORTEST_TILE = 384 }; /* outputs of one warp in filter1d's `register_window` */
