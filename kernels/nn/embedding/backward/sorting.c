/* Uses ops: embedding sort */
#include "sorting.h"

#include "core/op.h"
#include "kernels/patterns/sort/sort.h"

extern const uw_op_definition uw_sort_op;

uw_job uw_sorting_job(const uw_job *job, uw_tensor keys, void *sorted, int64_t *origins) {
    uw_tensor views[] = {[Y] = uw_vector(sorted, keys.dtype, keys.shape[0]),
                         [Y_VALUES] = uw_vector(origins, UW_I64, keys.shape[0]),
                         [X] = keys,
                         [VALUES] = {0}};
    uw_job sorting = *job;
    sorting.dtype = keys.dtype;
    sorting.options[AXIS] = sorting.options[DESCENDING] = 0;
    uw_sort_op.arrange(&sorting, views);
    sorting.rung = uw_sort_op.choose(&sorting);
    return sorting;
}
