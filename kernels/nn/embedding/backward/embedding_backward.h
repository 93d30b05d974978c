/* The job's dweight is [rows, width], its dy is [tokens, width], and its indices are [tokens]. Its
 * padding_idx counts from the front, or is -1. */
#pragma once

enum { DWEIGHT, DY, INDICES };
enum { NUM_EMBEDDINGS, PADDING_IDX };
