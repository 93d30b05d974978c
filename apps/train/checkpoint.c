#include "apps/train/checkpoint.h"

#include "apps/bytes.h"
#include "apps/files/safetensors.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A later version must go on reading this one. */
static const char VERSION_KEY[] = "upwarp-checkpoint", VERSION[] = "1";
static const char HISTORY[] = "training.history";

enum { REPORT_COLUMNS = sizeof(report) / sizeof(double) };

/* A tensor of the file, and its place in `state`. */
typedef struct {
    char name[64];
    uw_tensor tensor;
} entry;

static int count_entries(const checkpoint *run) {
    return run->net.parameter_count * (run->settings[OPTIMIZER] == UW_ADAMW ? STATE_VECTORS : MOMENT2);
}

static entry entry_at(const checkpoint *run, int number) {
    static const char *const prefixes[] = {"", "training.moment1.", "training.moment2."};
    int vector = number / run->net.parameter_count;
    const parameter_place *p = &run->net.parameters[number % run->net.parameter_count];
    entry e = {.tensor = p->form};
    snprintf(e.name, sizeof e.name, "%s%s", prefixes[vector], p->name);
    e.tensor.data = run->state + vector * run->net.length + p->offset;
    return e;
}

bool begin_run(checkpoint *run, failure *why) {
    if (!describe_network(&run->net, run->settings, why)) return false;
    run->state = calloc(STATE_VECTORS * run->net.length, sizeof *run->state);
    if (!run->state) return fail_for_memory(why);
    initialise_weights(&run->net, run->settings[SEED], run->state);
    return true;
}

void free_checkpoint(checkpoint *run) {
    free(run->names);
    free(run->state);
    free(run->history);
}

bool name_classes(checkpoint *run, const char *names, failure *why) {
    int count = 1;
    for (const char *c = names; *c; c++) count += *c == ',';
    if (count != run->net.classes)
        return fail(why, "there are %d names for %d classes; put commas between them", count,
                    run->net.classes);
    json_t *text = json_string(names);
    json_decref(text);
    if (!text) return fail(why, "the names of the classes are not UTF-8");
    free(run->names);
    run->names = strdup(names);
    return run->names || fail_for_memory(why);
}

bool add_report(checkpoint *run, report line, failure *why) {
    report *longer = realloc(run->history, (run->report_count + 1) * sizeof line);
    if (!longer) return fail_for_memory(why);
    run->history = longer;
    run->history[run->report_count++] = line;
    return true;
}

bool check_finite(const checkpoint *run, failure *why) {
    for (int i = 0; i < count_entries(run); i++) {
        entry e = entry_at(run, i);
        for (int64_t j = 0, count = uw_count(&e.tensor); j < count; j++)
            if (!isfinite(((const float *)e.tensor.data)[j])) return fail(why, "%s is not finite", e.name);
    }
    return true;
}

/* ---- Writing */

static json_t *metadata_of(const checkpoint *run) {
    json_t *all = json_pack("{ss ss ss*}", "format", "pt", VERSION_KEY, VERSION, "names", run->names);
    int errors = 0;
    for (setting s = 0; s < SETTINGS; s++)
        errors |= json_object_set_new(all, setting_table[s].name,
                                      json_string(show_setting(s, run->settings[s]).text));
    if (!errors) return all;
    json_decref(all);
    return NULL;
}

bool write_checkpoint(const checkpoint *run, FILE *stream, failure *why) {
    entry entries[1 + STATE_VECTORS * MOST_PARAMETERS];
    stored_tensor tensors[1 + STATE_VECTORS * MOST_PARAMETERS];
    int count = 1 + count_entries(run);
    entries[0].tensor = uw_matrix(run->history, UW_F64, (int64_t)run->report_count, REPORT_COLUMNS);
    memcpy(entries[0].name, HISTORY, sizeof HISTORY); /* first, so that its doubles are aligned */
    for (int i = 0; i < count; i++) {
        if (i > 0) entries[i] = entry_at(run, i - 1);
        const uw_tensor *t = &entries[i].tensor;
        tensors[i] = (stored_tensor){entries[i].name, t->dtype, t->rank, .data = t->data, bytes_of(t)};
        memcpy(tensors[i].shape, t->shape, sizeof t->shape);
    }
    json_t *metadata = metadata_of(run);
    return metadata ? safetensors_write(stream, tensors, count, metadata, why) : fail_for_memory(why);
}

/* ---- Reading */

static bool read_settings(checkpoint *run, const safetensors *file, failure *why) {
    const char *version = safetensors_metadata(file, VERSION_KEY);
    if (!version)
        return fail(why, "not a checkpoint of `upwarp train`: its metadata have no %s", VERSION_KEY);
    if (strcmp(version, VERSION) != 0)
        return fail(why, "its format is version %s, and this release reads only version %s", version,
                    VERSION);
    for (setting s = 0; s < SETTINGS; s++) {
        const char *text = safetensors_metadata(file, setting_table[s].name);
        if (!text) return fail(why, "its metadata have no %s", setting_table[s].name);
        if (!parse_setting(s, text, &run->settings[s], why)) return false;
    }
    return true;
}

static bool read_entry(entry e, const safetensors *file, failure *why) {
    const stored_tensor *found = safetensors_find(file, e.name);
    if (!found) return fail(why, "it has no tensor %s", e.name);
    if (found->dtype != UW_F32 || found->rank != e.tensor.rank ||
        memcmp(found->shape, e.tensor.shape, found->rank * sizeof *found->shape) != 0)
        return fail(why, "%s is not f32 with the shape that the metadata's model has", e.name);
    memcpy(e.tensor.data, found->data, found->bytes);
    return true;
}

static bool read_history(checkpoint *run, const safetensors *file, failure *why) {
    const stored_tensor *found = safetensors_find(file, HISTORY);
    if (!found || found->dtype != UW_F64 || found->rank != 2 || found->shape[1] != REPORT_COLUMNS)
        return fail(why, "it has no f64 tensor %s with %d columns", HISTORY, REPORT_COLUMNS);
    for (size_t at = 0; at < found->bytes; at += sizeof(report)) {
        report line;
        memcpy(&line, (const char *)found->data + at, sizeof line);
        double before = run->report_count ? run->history[run->report_count - 1].step : 0;
        if (!(line.step > before && line.step <= run->settings[STEP] && isfinite(line.loss)))
            return fail(why, "row %zu of %s is damaged", run->report_count, HISTORY);
        if (!add_report(run, line, why)) return false;
    }
    return true;
}

bool read_checkpoint(checkpoint *run, const char *path, failure *why) {
    safetensors *file = safetensors_open(path, why);
    if (!file) return false;
    bool ok = read_settings(run, file, why) && begin_run(run, why);
    for (int i = 0; ok && i < count_entries(run); i++) ok = read_entry(entry_at(run, i), file, why);
    const char *names = safetensors_metadata(file, "names");
    ok = ok && read_history(run, file, why) && check_finite(run, why) &&
         (!names || name_classes(run, names, why));
    safetensors_close(file);
    return ok || fail_in(why, path);
}
