/* The inputs and the float64 losses, for the specs of loss and loss_backward. */
#pragma once

#include "harness/spec.h"
#include "loss.h"

static inline int input(const problem *p, int which) { return p->op->output_count + which; }
static inline uw_loss_kind kind_of(const problem *p) { return (uw_loss_kind)p->options[KIND]; }
static inline int axis_of(const problem *p) {
    return p->rank ? ((int)p->options[AXIS] + p->rank) % p->rank : 0;
}
static inline int64_t length_of_row(const problem *p) {
    return p->rank && !is_pointwise(p->options) ? p->shape[axis_of(p)] : 1;
}

static inline double margin_of(const problem *p) {
    return !isnan(p->options[MARGIN]) ? p->options[MARGIN] : kind_of(p) == UW_LOSS_COSINE ? 0 : 1;
}

static inline double eps_of(const problem *p) {
    return !isnan(p->options[EPS]) ? p->options[EPS] : kind_of(p) == UW_LOSS_TRIPLET ? 1e-6 : 1e-8;
}

/* The shape of the losses before they are reduced. */
static inline uw_tensor unreduced(const problem *p, uw_dtype dtype) {
    int64_t shape[UW_MAX_RANK];
    int rank = 0;
    for (int i = 0; i < p->rank; i++)
        if (is_pointwise(p->options) || i != axis_of(p)) shape[rank++] = p->shape[i];
    return uw_dense(NULL, dtype, rank, shape);
}

static inline void use_signs(problem *p, int tensor) {
    use_integers(p, tensor, -1, 2);
    p->recipes[tensor].step = 2;
}

static inline void describe_inputs(problem *p) {
    uw_loss_kind kind = kind_of(p);
    int x = input(p, X), target = input(p, TARGET), labels = input(p, LABELS);
    p->tensors[x] = uw_dense(NULL, p->dtype, p->rank, p->shape);
    if (kind != UW_LOSS_CROSS_ENTROPY) p->tensors[target] = p->tensors[x];
    if (kind == UW_LOSS_TRIPLET) p->tensors[input(p, NEGATIVE)] = p->tensors[x];
    if (kind == UW_LOSS_COSINE || kind == UW_LOSS_CROSS_ENTROPY)
        p->tensors[labels] = unreduced(p, has_flavour(p, "i32") ? UW_I32 : UW_I64);

    p->recipes[x].spread = has_flavour(p, "wide") ? 60000 : kind == UW_LOSS_CROSS_ENTROPY ? 5 : 2;
    p->has_bad_data =
        has_flavour(p, "bad_classes") || (kind == UW_LOSS_CROSS_ENTROPY && length_of_row(p) == 0);
    if (has_flavour(p, "low")) p->recipes[x].centre = -51000;
    if (kind == UW_LOSS_HINGE || kind == UW_LOSS_HINGE_EMBEDDING) use_signs(p, target);
    if (kind == UW_LOSS_KL && p->options[LOG_TARGET] == 0) p->recipes[target].centre = 1;
    if (kind == UW_LOSS_COSINE) use_signs(p, labels);
    if (kind == UW_LOSS_CROSS_ENTROPY) use_integers(p, labels, 0, length_of_row(p) ? length_of_row(p) : 1);
}

/* These flavours have at least four rows. */
static inline void plant_inputs(problem *p) {
    int64_t length = p->rank ? p->shape[p->rank - 1] : 1;
    int x = input(p, X), labels = input(p, LABELS);
    if (has_flavour(p, "nan")) plant_values(p, x, length + length / 2, 1, NAN);
    if (has_flavour(p, "zeros")) {
        plant_values(p, x, 0, length, 0);
        plant_values(p, input(p, TARGET), 0, length, 0);
        plant_values(p, input(p, TARGET), length, length, 0);
    }
    if (has_flavour(p, "masked")) {
        plant_values(p, x, 0, length - 1, -INFINITY);
        plant_values(p, labels, 0, 1, (float)(length - 1));
        plant_values(p, x, length + 1, length / 2, -INFINITY);
        plant_values(p, labels, 1, 1, 0);
    }
    if (has_flavour(p, "ignored")) plant_values(p, labels, 1, 2, (float)p->options[IGNORE_INDEX]);
    if (has_flavour(p, "bad_classes")) {
        plant_values(p, labels, 0, 1, -1);
        plant_values(p, labels, 2, 1, 0x1p32F);
        plant_values(p, labels, 3, 1, (float)length);
    }
}

static inline double at_least_zero(double value) { return value < 0 ? 0 : value; }

static inline expectation pointwise_loss(const problem *p, double x, double t) {
    double error = fabs(x - t), delta = p->options[DELTA], loss, parts = 0;
    switch (kind_of(p)) {
    case UW_LOSS_MSE: loss = error * error; break;
    case UW_LOSS_HUBER: loss = error < delta ? error * error / 2 : delta * (error - delta / 2); break;
    case UW_LOSS_HINGE: loss = at_least_zero(margin_of(p) - x * t); break;
    case UW_LOSS_HINGE_EMBEDDING:
        loss = (t != -1 ? x : 0) + (t != 1 ? at_least_zero(margin_of(p) - x) : 0);
        break;
    default:
        loss = p->options[LOG_TARGET] != 0 ? exp(t) * (t - x) : (t == 0 ? 0 : t * log(t)) - t * x;
        parts = fabs(t) * (1 + fabs(x));
    }
    return (expectation){loss, 8 * F32_ROUNDING * (fabs(loss) + parts)};
}

/* One row of each input, and what its loss depends on. */
typedef struct {
    line x, target, negative;
    int64_t number, label;
    double sums[4];
    double error; /* of an f32 sum along it, relative to its terms */
} row;

enum { TO_TARGET, TO_NEGATIVE };    /* a triplet's squared distances */
enum { DOT, X_SQUARES, T_SQUARES }; /* of the cosines */
enum { LARGEST, EXPONENTIALS, LOGITS, MAGNITUDES };

/* The row through an index into x. Its sums are not yet known. */
static inline row row_through(const problem *p, const int64_t *index) {
    row r = {line_through(p, input(p, X), index, axis_of(p))};
    if (kind_of(p) != UW_LOSS_CROSS_ENTROPY) r.target = line_through(p, input(p, TARGET), index, axis_of(p));
    if (kind_of(p) == UW_LOSS_TRIPLET) r.negative = line_through(p, input(p, NEGATIVE), index, axis_of(p));
    for (int i = 0; i < p->rank; i++)
        if (i != axis_of(p)) r.number = r.number * p->shape[i] + index[i];
    if (p->tensors[input(p, LABELS)].dtype != UW_NO_DTYPE)
        r.label = (int64_t)input_value(p, input(p, LABELS), r.number);
    r.error = F32_ROUNDING * (32 + 4 * cbrt((double)r.x.length));
    return r;
}

static inline void measure_logits(row *r) {
    double largest = -1e300, exponentials = 0, logits = 0, magnitudes = 0;
    for (int64_t i = 0; i < r->x.length; i++) {
        double x = value_on(r->x, i);
        if (x > largest) {
            exponentials *= exp(largest - x);
            largest = x;
        }
        exponentials += exp(x - largest);
        logits += x;
        magnitudes += fabs(x);
    }
    memcpy(r->sums, (double[]){largest, exponentials, logits, magnitudes}, sizeof r->sums);
}

static inline void measure(const problem *p, row *r) {
    if (kind_of(p) == UW_LOSS_CROSS_ENTROPY) measure_logits(r);
    for (int64_t i = 0; r->target.recipe && i < r->x.length; i++) {
        double x = value_on(r->x, i), t = value_on(r->target, i);
        if (r->negative.recipe) {
            r->sums[TO_TARGET] += pow(x - t + eps_of(p), 2);
            r->sums[TO_NEGATIVE] += pow(x - value_on(r->negative, i) + eps_of(p), 2);
        } else {
            r->sums[DOT] += x * t;
            r->sums[X_SQUARES] += x * x;
            r->sums[T_SQUARES] += t * t;
        }
    }
}

/* The length that a cosine divides by. */
static inline double guarded_length(const problem *p, double squares) {
    if (kind_of(p) == UW_LOSS_COSINE) return sqrt(squares + 1e-12);
    return sqrt(squares) < eps_of(p) ? eps_of(p) : sqrt(squares);
}

static inline expectation cosine_of(const problem *p, const row *r) {
    double lengths = guarded_length(p, r->sums[X_SQUARES]) * guarded_length(p, r->sums[T_SQUARES]);
    double cosine = r->sums[DOT] / lengths;
    return (expectation){cosine, r->error * (fabs(cosine) + 1 / sqrt((double)r->x.length + 1))};
}

static inline expectation triplet_excess(const problem *p, const row *r) {
    double near = sqrt(r->sums[TO_TARGET]), far = sqrt(r->sums[TO_NEGATIVE]);
    return (expectation){margin_of(p) + near - far, r->error * (near + far)};
}

static inline bool is_ignored(const problem *p, int64_t label) {
    return (double)label == p->options[IGNORE_INDEX];
}
static inline bool has_bad_class(const row *r) { return r->label < 0 || r->label >= r->x.length; }

static inline expectation cross_entropy_of(const problem *p, const row *r) {
    if (is_ignored(p, r->label)) return (expectation){0};
    if (has_bad_class(r)) return (expectation){NAN};
    double log_total = r->sums[LARGEST] + log(r->sums[EXPONENTIALS]), smoothing = p->options[LABEL_SMOOTHING];
    double loss = log_total - value_on(r->x, r->label), n = (double)r->x.length;
    if (smoothing == 0) return (expectation){loss, r->error + 8 * F32_ROUNDING * loss};
    return (expectation){(1 - smoothing) * loss + smoothing * (log_total - r->sums[LOGITS] / n),
                         r->error * (1 + smoothing * r->sums[MAGNITUDES] / n) + 8 * F32_ROUNDING * loss};
}

static inline expectation row_loss(const problem *p, const row *r) {
    if (kind_of(p) == UW_LOSS_CROSS_ENTROPY) return cross_entropy_of(p, r);
    expectation e = kind_of(p) == UW_LOSS_TRIPLET ? triplet_excess(p, r) : cosine_of(p, r);
    if (kind_of(p) == UW_LOSS_TRIPLET) e.value = at_least_zero(e.value);
    if (kind_of(p) == UW_LOSS_COSINE)
        e.value = r->label == 1 ? 1 - e.value : at_least_zero(e.value - margin_of(p));
    return e;
}

/* The loss at an index into the unreduced losses. */
static inline expectation loss_at(const problem *p, const int64_t *index) {
    if (is_pointwise(p->options))
        return pointwise_loss(p, input_at(p, input(p, X), index), input_at(p, input(p, TARGET), index));
    int64_t start[UW_MAX_RANK] = {0};
    for (int i = 0; i < p->rank; i++)
        if (i != axis_of(p)) start[i] = index[i - (i > axis_of(p))];
    row r = row_through(p, start);
    measure(p, &r);
    return row_loss(p, &r);
}

static inline double divisor_of_sum(const problem *p) {
    if (p->options[REDUCTION] == UW_LOSS_BATCHMEAN) return p->rank ? (double)p->shape[0] : 1;
    if (p->options[REDUCTION] != UW_LOSS_MEAN) return 1;
    uw_tensor losses = unreduced(p, p->dtype);
    int64_t count = uw_count(&losses), counted = count;
    for (int64_t i = 0; kind_of(p) == UW_LOSS_CROSS_ENTROPY && i < count; i++)
        counted -= is_ignored(p, (int64_t)input_value(p, input(p, LABELS), i));
    return (double)counted;
}

static inline expectation reduced_loss(const problem *p) {
    uw_tensor losses = unreduced(p, p->dtype);
    int64_t count = uw_count(&losses);
    double sum = 0, slack = 0, of_sum = F32_ROUNDING * (8 + 2 * log2((double)count + 1));
#pragma omp parallel for reduction(+ : sum, slack) if (count * length_of_row(p) > LONG_LINE)
    for (int64_t number = 0; number < count; number++) {
        int64_t index[UW_MAX_RANK] = {number};
        if (losses.rank > 1) index_of(&losses, number, index);
        expectation e = loss_at(p, index);
        sum += e.value;
        slack += e.slack + of_sum * fabs(e.value);
    }
    double divisor = divisor_of_sum(p);
    return (expectation){sum / divisor, slack / divisor};
}
