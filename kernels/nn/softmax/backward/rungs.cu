// The gradient is another formula for the row engine, whose summary is one sum:
//
//     softmax:        dx = scale * y * (dy - sum(dy * y))
//     its logarithm:  dx = scale * (dy - exp(y) * sum(dy))
#include "device/ptx/math.cuh"
#include "device/rows/cluster.cuh"
#include "device/rows/columns.cuh"
#include "device/rows/narrow.cuh"
#include "device/rows/registers.cuh"
#include "device/rows/split.cuh"
#include "softmax_backward.h"

template <typename T> struct softmax_gradient {
    typedef T element;
    typedef float summary;
    static constexpr int INPUTS = 2, VECTORS = 0, OUTPUTS = 1;
    bool log;
    float scale;

    static FORMULA summary nothing() { return 0; }
    static FORMULA summary merge(summary a, summary b) { return a + b; }
    FORMULA int64_t begin(int64_t row) const { return row; }

    template <typename Share> FORMULA summary summarise(int64_t, const Share &mine) const {
        float sum = 0;
        for_each(mine, [&](const point &at) { sum += at.in[0] * (log ? 1 : at.in[1]); });
        return sum;
    }

    FORMULA float finish(int64_t, summary sum, bool) const { return sum; }

    FORMULA void write(float sum, const point &at, float *dx) const {
        float dy = at.in[0], y = at.in[1];
        *dx = scale * (log ? dy - fast_exp2(y * LOG2_E) * sum : y * (dy - sum));
    }
};

static constexpr unsigned row_layout(int, unsigned of_rows) { return of_rows; }

template <typename T, typename Rung> static void run_rows(const uw_job *job) {
    Rung::run(job, row_operands_of<T>(job, row_shape_of(job), {DY, Y}, {DX}),
              softmax_gradient<T>{job->options[LOG] != 0, (float)job->options[SCALE]});
}

ROW_RUNG(softmax_backward, registers);
ROW_RUNG(softmax_backward, cluster);
ROW_RUNG(softmax_backward, split);
ROW_RUNG(softmax_backward, columns);
ROW_RUNG(softmax_backward, narrow);
