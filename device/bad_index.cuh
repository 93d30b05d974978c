// Reports an index that is out of range, with its value and its place among the op's indices.
#pragma once

#include "core/rung.h"
#include "device/rung.cuh"

// The kernel must still skip the access. Numbers too large for the flag are left out of the report.
DEVICE void report_bad_index(unsigned *flag, int64_t place, int64_t value) {
    bool fits = place >> UW_BAD_PLACE_BITS == 0 && value == (int32_t)value;
    uw_bad_index found;
    found.fields = {fits ? (unsigned)UW_BAD_INDEX_AT : (unsigned)UW_BAD_INDEX, (unsigned)place,
                    (int32_t)value};
    *(volatile uint64_t *)flag = found.word;
}
