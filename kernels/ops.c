/* Finds ops by position and by name. */
#include "core/context.h"
#include "core/op.h"

#include <string.h>

#define OP(name) extern const uw_op_definition uw_##name##_op;
#include "built_ops.def"
#undef OP

static const uw_op_definition *const ops[] = {
#define OP(name) &uw_##name##_op,
#include "built_ops.def"
#undef OP
    NULL};
_Static_assert(UW_LENGTH(ops) <= UW_MAX_OPS, "a context has a flag for each op");

const uw_op *uw_op_at(int index) {
    for (int i = 0; ops[i]; i++)
        if (i == index) return &ops[i]->about;
    return NULL;
}

const uw_op *uw_op_named(const char *name) {
    for (int i = 0; name && ops[i]; i++)
        if (strcmp(ops[i]->about.name, name) == 0) return &ops[i]->about;
    return NULL;
}
