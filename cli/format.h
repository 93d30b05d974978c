/* A file format of `upwarp apply`. Its functions exit with a message that names the file and the cause. */
#pragma once

#include <upwarp.h>

/* A call as the files so far describe it. The tensors are in host memory from malloc, without gaps. */
typedef struct {
    const uw_op *op;
    uw_tensor tensors[UW_MAX_TENSORS];
    double options[UW_MAX_OPTIONS];
    int64_t matrix_columns; /* of a sparse matrix among the inputs, whose arrays do not tell; or else -1 */
    int next_input;         /* the first tensor that no file has given yet */
} host_call;

typedef struct {
    bool (*claims)(const char *path);

    /* Gives the call its next input, or several, and moves `next_input` past them. */
    void (*read)(const char *path, host_call *call);

    /* Optional: writes one dense output. */
    void (*write)(const char *path, const host_call *call, int output);
} file_format;

#define FORMAT(name) extern const file_format name##_format;
#include "cli/formats.def"
#undef FORMAT
