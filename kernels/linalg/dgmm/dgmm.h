/* The job's y and a are [batch, rows, columns], and its d is a vector. */
#pragma once

enum { Y, A, D };
enum { SIDE };
enum { LEFT, RIGHT };
