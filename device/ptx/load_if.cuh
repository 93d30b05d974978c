// Scattered loads from global memory, with few instructions for their addresses.
#pragma once

#include "device/types.cuh"

#define LOAD_IF(type)                                                                                        \
    asm volatile("{\n"                                                                                       \
                 ".reg .pred wanted;\n"                                                                      \
                 "setp.ne.u32 wanted, %2, 0;\n"                                                              \
                 "@wanted ld.global." type " %0, [%1];\n"                                                    \
                 "}"                                                                                         \
                 : "+r"(bits)                                                                                \
                 : "l"(from), "r"((unsigned)wanted))

// Gives zero where it is not `wanted`. Written in C, the address would be worked out under the condition too,
// afresh for each load.
template <typename T> DEVICE T load_if(bool wanted, const T *from) {
    static_assert(sizeof(T) == 2 || sizeof(T) == 4);
    uint32_t bits = 0;
    ON_NVIDIA(if constexpr (sizeof(T) == 2) LOAD_IF("u16"); else LOAD_IF("u32"));
    ON_AMD(if (wanted) memcpy(&bits, from, sizeof *from));
    T value;
    memcpy((void *)&value, &bits, sizeof value);
    return value;
}

// from + steps * stride in one instruction, where the compiler would take five.
template <typename Element> DEVICE const Element *stepped(const Element *from, int steps, int stride) {
    ON_NVIDIA(asm("mad.wide.s32 %0, %1, %2, %0;"
                  : "+l"(from)
                  : "r"(steps), "r"(stride * (int)sizeof(Element))));
    ON_AMD(from += (int64_t)steps * stride);
    return from;
}
