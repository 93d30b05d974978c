/* Runs Nsight Compute on `upwarp climb --once`, and reads its table. */
#include "cli/profile.h"
#include "cli/sim_process.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

#define PERCENT ".avg.pct_of_peak_sustained_elapsed"
#define STALL(reason)                                                                                        \
    { "stall_" reason, "smsp__average_warps_issue_stalled_" reason "_per_issue_active.ratio" }

static const struct {
    const char *name, *metric;
    bool is_count; /* which adds up over launches */
} figures[] = {
    {"nanoseconds", "gpu__time_duration.sum", true},
    {"dram_percent", "gpu__dram_throughput" PERCENT},
    {"l2_percent", "lts__throughput" PERCENT},
    {"l1_percent", "l1tex__throughput" PERCENT},
    {"sm_percent", "sm__throughput" PERCENT},
    {"tensor_percent", "sm__pipe_tensor_cycles_active" PERCENT},
    {"occupancy_percent", "sm__warps_active.avg.pct_of_peak_sustained_active"},
    {"lanes_per_instruction", "smsp__thread_inst_executed_pred_on_per_inst_executed.ratio"},
    {"blocks", "launch__grid_size"},
    {"threads_per_block", "launch__block_size"},
    {"registers", "launch__registers_per_thread"},
    {"sms", "device__attribute_multiprocessor_count"},
    {"instructions", "smsp__inst_executed.sum", true},
    {"global_load_requests", "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum", true},
    {"global_load_sectors", "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum", true},
    {"global_store_requests", "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum", true},
    {"global_store_sectors", "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum", true},
    {"global_atomics", "l1tex__t_sectors_pipe_lsu_mem_global_op_red.sum", true},
    {"shared_load_requests", "smsp__inst_executed_op_shared_ld.sum", true},
    {"shared_load_conflicts", "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum", true},
    {"shared_store_requests", "smsp__inst_executed_op_shared_st.sum", true},
    {"shared_store_conflicts", "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum", true},
    STALL("long_scoreboard"),
    STALL("short_scoreboard"),
    STALL("barrier"),
    STALL("membar"),
    STALL("lg_throttle"),
    STALL("mio_throttle"),
    STALL("math_pipe_throttle"),
    STALL("wait"),
    STALL("drain"),
};

enum { FIGURE_COUNT = sizeof figures / sizeof *figures, MOST_COLUMNS = 32 };

/* Splits a row of quoted cells in place. Returns how many there are. */
static int split_row(char *row, char **cells) {
    int count = 0;
    for (char *end; count < MOST_COLUMNS && *row == '"'; row = end + 2) {
        end = strstr(row + 1, "\",");
        cells[count++] = row + 1;
        if (!end) {
            *strrchr(row, '"') = '\0';
            break;
        }
        *end = '\0';
    }
    return count;
}

static int column_named(const char *name, char **cells, int count) {
    for (int i = 0; i < count; i++)
        if (strcmp(cells[i], name) == 0) return i;
    refuse("Nsight Compute's table has no column \"%s\"", name);
}

/* Numbers come with commas between the thousands, or as "n/a" where the GPU lacks the counter. */
static void store_figure(json_t *launch, const char *metric, char *text) {
    char *end = text;
    for (const char *from = text; (*end = *from); from++) end += *from != ',';
    double value = strtod(text, &end);
    for (int i = 0; end != text && i < FIGURE_COUNT; i++)
        if (strcmp(metric, figures[i].metric) == 0)
            json_object_set_new(launch, figures[i].name,
                                figures[i].is_count ? json_integer(llround(value)) : json_real(value));
}

/* The table has a row for each metric of each launch. Other lines are the profiler's and the program's. */
static json_t *read_launches(FILE *output) {
    json_t *launches = json_array();
    char *line = NULL, *cells[MOST_COLUMNS];
    size_t capacity = 0;
    int id = 0, kernel = 0, metric = 0,
        value = 0; /* columns, from the first row. The value is the last of them */
    while (getline(&line, &capacity, output) > 0) {
        int count = split_row(line, cells);
        if (count && !value) {
            id = column_named("ID", cells, count);
            kernel = column_named("Kernel Name", cells, count);
            metric = column_named("Metric Name", cells, count);
            value = column_named("Metric Value", cells, count);
        } else if (count > value) {
            size_t number = strtoul(cells[id], NULL, 10);
            if (number == json_array_size(launches))
                json_array_append_new(launches, json_pack("{ss}", "kernel", cells[kernel]));
            store_figure(json_array_get(launches, number), cells[metric], cells[value]);
        }
    }
    free(line);
    return launches;
}

/* The first on the PATH, or else the one beside the nvcc that built this program. NULL if there is none. */
static char *find_ncu(void) {
    char nvcc[] = UPWARP_NVCC, *found = NULL;
    char *folders = formatted("%s:%s", getenv("PATH") ? getenv("PATH") : "", dirname(nvcc)), *rest = folders;
    for (char *folder; !found && (folder = strtok_r(rest, ":", &rest));) {
        char *path = formatted("%s/ncu", folder);
        if (access(path, X_OK) == 0)
            found = path;
        else
            free(path);
    }
    free(folders);
    return found;
}

static void add_profiler_arguments(command_line *line, ncu_request request, const problem *p,
                                   const char *rung) {
    /* Locking the clocks needs a right that most users lack, and would make the times differ from climb's. */
    static const char *const fixed[] = {"--clock-control=none",
                                        "--csv",
                                        "--page=details",
                                        "--print-metric-name=name",
                                        "--print-kernel-base=function",
                                        "--nvtx",
                                        NULL};
    for (int i = 0; fixed[i]; i++) add_argument(line, "%s", fixed[i]);
    add_argument(line, "--nvtx-include=" RANGE_FORMAT "/", p->op->name, rung);
    char metrics[4096] = "";
    for (int i = 0; i < FIGURE_COUNT; i++)
        snprintf(metrics + strlen(metrics), sizeof metrics - strlen(metrics), "%s%s", i ? "," : "",
                 figures[i].metric);
    add_argument(line, "--metrics=%s", metrics);
    if (!request.save_path) return;
    add_argument(line, "--set=full");
    add_argument(line, "--force-overwrite");
    add_argument(line, "--export=%s", request.save_path);
}

static void add_climb_arguments(command_line *line, const problem *p, const char *rung) {
    char *program = own_path(), shape[UW_MAX_RANK * sizeof "x9223372036854775807"] = "";
    for (int i = 0; i < p->rank; i++)
        snprintf(shape + strlen(shape), sizeof shape - strlen(shape), "%s%" PRId64, i ? "x" : "",
                 p->shape[i]);
    const char *const words[] = {program, "climb",   p->op->name, "--once",  "--rung",
                                 rung,    "--shape", shape,       "--dtype", uw_dtype_name(p->dtype),
                                 NULL};
    for (int i = 0; words[i]; i++) add_argument(line, "%s", words[i]);
    for (int i = 0; i < p->op->option_count; i++) {
        const uw_option_info *option = &p->op->options[i];
        if (option->choices)
            add_argument(line, "--%s=%s", option->name, option->choices[(int)p->options[i]]);
        else if (!isnan(p->options[i]))
            add_argument(line, "--%s=%.17g", option->name, p->options[i]);
    }
    free(program);
}

/* Passes on all but the table, for a run that went wrong. True if the cause is a lack of permission. */
static bool relay_messages(FILE *output) {
    bool denied = false;
    char *line = NULL;
    size_t capacity = 0;
    rewind(output);
    while (getline(&line, &capacity, output) > 0) {
        denied |= strstr(line, "ERR_NVGPUCTRPERM") != NULL;
        if (*line != '"' && strncmp(line, "==PROF==", strlen("==PROF==")) != 0) fputs(line, stderr);
    }
    free(line);
    return denied;
}

json_t *run_ncu(ncu_request request, const problem *p, const char *rung) {
    char *program = request.program ? formatted("%s", request.program) : find_ncu();
    if (!program) {
        say("Nsight Compute (ncu) is not on the PATH; it comes with the CUDA toolkit");
        return NULL;
    }
    command_line line = {0};
    add_argument(&line, "%s", program);
    add_profiler_arguments(&line, request, p, rung);
    add_climb_arguments(&line, p, rung);
    FILE *output = tmpfile();
    if (!output) refuse("cannot make a temporary file: %s", strerror(errno));
    setenv("LC_ALL", "C", true); /* for the decimal point */
    int status = run_program(line.items, fileno(output));
    exit_if_interrupted();
    free_command_line(&line);
    free(program);

    rewind(output);
    json_t *launches = read_launches(output);
    if (status != 0 || json_array_size(launches) == 0) {
        if (!relay_messages(output)) {
            say("Nsight Compute measured nothing that can be used, and ended with status %d", status);
            exit(EXIT_CHECK_FAILED);
        }
        say("this user is not allowed to read the GPU's counters; the link above says how to allow it");
        json_decref(launches);
        launches = NULL;
    }
    fclose(output);
    return launches;
}
