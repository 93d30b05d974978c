/* The job's logits are [rows, vocabulary]. All others but `seen` have an element for each row. */
#pragma once

enum { TOKENS, LOGITS, TEMPERATURE, TOP_K, TOP_P, SEED, POSITION, REPETITION_PENALTY, LATEST, SEEN };
