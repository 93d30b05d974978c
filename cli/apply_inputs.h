/* From the files on `apply`'s command line to an op's inputs. These functions exit with a message on a
 * mistake. */
#pragma once

#include "cli/cli.h"
#include "cli/format.h"

const file_format *format_of(const char *path);

/* The dtype that a --dtype names. */
uw_dtype conversion_named(const char *name);

/* Replaces a host tensor's data. `path` is for messages. */
void convert_tensor(const char *path, uw_tensor *tensor, uw_dtype dtype);

/* Plain files go, in order, to the inputs that were not named. Notes in `sources` the file of each input. */
void read_inputs(host_call *call, operands given, uw_dtype dtype, const char **sources);

/* Ends a refusal. A file may have been meant for an input from `first` on, which it reaches only by name. */
_Noreturn void exit_suggesting_names(const host_call *call, int first);
