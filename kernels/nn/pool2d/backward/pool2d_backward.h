/* x gives only its shape and memory order, so the job does not have it. */
#pragma once

#include "../window.h"

enum { DX, DY, X, INDICES };
