// What every rung includes: the dtypes, the job, and ways to launch.
#pragma once

#include "core/rung.h"
#include "device/ptx/grid.cuh"
#include "device/ptx/ordered.cuh"
#include "device/types.cuh"

// A rung's definition. It is the one name in its file that others see.
#define RUNG(name) extern "C" const uw_rung uw_##name

// A rung's `launch` table, in the order of uw_dtype, from a launcher that is a template over the element.
#define ONLY_F32(run)                                                                                        \
    { nullptr, run }
#define EACH_HALF(run)                                                                                       \
    { nullptr, nullptr, run<f16>, run<bf16> }
#define EACH_FLOAT(run)                                                                                      \
    { nullptr, run<float>, run<f16>, run<bf16> }

// For ops that move elements without reading them, so that only their size matters.
#define EACH_SIZE_BUT_C128(run, c128)                                                                        \
    {                                                                                                        \
        nullptr, run<uint32_t>, run<uint16_t>, run<uint16_t>, run<uint64_t>, run<uint8_t>, run<uint16_t>,    \
            run<uint32_t>, run<uint64_t>, run<uint8_t>, run<uint16_t>, run<uint32_t>, run<uint64_t>,         \
            run<uint8_t>, run<uint64_t>, c128, run<uint8_t>, run<uint8_t>                                    \
    }
#define EACH_SIZE(run) EACH_SIZE_BUT_C128(run, run<uint4>)

template <typename T> static T *data(const uw_job *job, int tensor) { return (T *)job->tensors[tensor].data; }

// Raises the job's `bad_data` flag, which uw_context_check reads. The kernel must still skip the access.
DEVICE void report_bad_data(unsigned *flag, uw_bad_data what) { store_for_host(flag, what); }

// Keeps a template argument from being deduced, so that values convert as they do in a plain call.
template <typename T> struct as_declared { typedef T type; };

// uw_launch with the arguments checked against the kernel's parameters.
template <typename... Parameters>
static void launch(const uw_job *job, void (*kernel)(Parameters...), uw_grid grid,
                   typename as_declared<Parameters>::type... arguments) {
    void *addresses[] = {(void *)&arguments...};
    uw_launch(job, (const void *)kernel, grid, addresses);
}
