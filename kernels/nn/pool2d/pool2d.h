#pragma once

#include "window.h"

enum { Y, INDICES, X };
