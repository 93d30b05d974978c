/* upwarp sim: compiles a CUDA program, runs it in the simulator, and says which lines are wrong or slow.
 * Standard output is the program's alone; everything of ours goes to standard error. */
#include "cli/cli.h"
#include "cli/fields.h"
#include "cli/sim_compile.h"
#include "cli/sim_process.h"
#include "cli/sim_report.h"

#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_SMS = 1024 };

typedef struct {
    cuda_sources sources;
    char **program_arguments;
    const char *report_path, *budget, *sms;
    bool no_races, no_counters;
} request;

static request read_request(int argc, char **argv) {
    request asked = {.sources.architecture = "90"};
    cuda_sources *sources = &asked.sources;
    const flag flags[] = {
        {"report", "FILE", "also write the findings and counters as JSON", .value = &asked.report_path},
        {"arch", "N", "simulate sm_75, 80, 86, 89 or 90 (the default)", .value = &sources->architecture},
        {"sms", "N", "the number of multiprocessors", .value = &asked.sms},
        {"budget", "N", "stop a launch after this many warp instructions", .value = &asked.budget},
        {"no-races", NULL, "do not look for races, which is faster", .given = &asked.no_races},
        {"no-counters", NULL, "print the findings alone", .given = &asked.no_counters},
        {"define", "MACRO", "define a macro, as NAME or NAME=VALUE", .values = &sources->macros,
         .letter = 'D'},
        {"include", "FOLDER", "look for headers there too", .values = &sources->include_folders,
         .letter = 'I'},
        {"nvcc", "FLAG", "pass one flag to nvcc, which is $CUDACXX or else on the PATH",
         .values = &sources->nvcc_flags, .letter = 'X'},
        {0}};
    operands given = parse_arguments(&sim_command, argc, argv, flags);
    sources->files = given.items;
    sources->file_count = given.count;
    asked.program_arguments = given.passed_on;
    return asked;
}

static void refuse_mistakes(const request *asked) {
    static const char *const architectures[] = {"75", "80", "86", "89", "90", NULL};
    const cuda_sources *sources = &asked->sources;
    if (sources->file_count == 0) refuse("name a CUDA file, as in: %s", sim_command.example);
    pick_name("architecture", sources->architecture, architectures);
    if (asked->sms) parse_integer("sms", asked->sms, 1, MOST_SMS);
    if (asked->budget) parse_integer("budget", asked->budget, 1, LLONG_MAX);
    for (int i = 0; asked->report_path && i < sources->file_count; i++)
        if (same_file(asked->report_path, sources->files[i]))
            refuse("the report would replace the source file %s", sources->files[i]);
}

static int run_in_simulator(const request *asked, char *program, const char *report_path) {
    put_simulator_on_library_path();
    setenv("UPWARP_SIM_REPORT", report_path, true);
    setenv("UPWARP_SIM_ARCH", asked->sources.architecture, true);
    if (asked->sms) setenv("UPWARP_SIM_SMS", asked->sms, true);
    if (asked->budget) setenv("UPWARP_SIM_BUDGET", asked->budget, true);
    if (asked->no_races) setenv("UPWARP_SIM_RACES", "0", true);

    size_t count = 0;
    while (asked->program_arguments[count]) count++;
    char **arguments = calloc(count + 2, sizeof *arguments);
    if (!arguments) refuse("out of memory");
    arguments[0] = program;
    memcpy(arguments + 1, asked->program_arguments, count * sizeof *arguments);
    int status = run_program(arguments, STDOUT_FILENO);
    free(arguments);
    return status;
}

static void print_report(const request *asked, json_t *findings, json_t *launches) {
    long long errors = (long long)count_findings(findings, "error");
    long long warnings = (long long)count_findings(findings, "warning");
    long long launch_count = (long long)json_array_size(launches);
    if (!asked->no_counters) print_counters(stderr, launches);
    print_findings(stderr, findings); /* last, so that they stay on the screen */
    say("simulated %lld launch%s on sm_%s%s: %lld error%s, %lld warning%s", launch_count,
        plural(launch_count, "es"), asked->sources.architecture,
        asked->no_races ? " without race checks" : "", errors, plural(errors, "s"), warnings,
        plural(warnings, "s"));
}

static void write_report(const char *path, json_t *report) {
    whole_file file = begin_file(path);
    json_dumpf(report, file.stream, JSON_INDENT(1));
    fputc('\n', file.stream);
    finish_file(&file);
}

static int run_sim(int argc, char **argv) {
    request asked = read_request(argc, argv);
    refuse_mistakes(&asked);
    char *program = compile_cuda(&asked.sources);
    if (!program)
        refuse("%s did not compile. Kernels go in a file that ends in .cu, and a program needs a main; for a "
               "`solution`, use upwarp judge",
               asked.sources.files[0]);
    char *report_path = formatted("%s/report.json", scratch_folder());
    int status = run_in_simulator(&asked, program, report_path);
    json_t *report = json_load_file(report_path, 0, NULL);
    free(program);
    free(report_path);

    if (status > STATUS_OF_SIGNAL && status < STATUS_OF_SIGNAL + NSIG)
        say("the program ended with status %d (%s)", status, strsignal(status - STATUS_OF_SIGNAL));
    if (!report) {
        say("the simulator left no report, so nothing was checked");
        return status ? status : EXIT_CHECK_FAILED;
    }

    json_t *findings = json_object_get(report, "findings"), *launches = json_object_get(report, "launches");
    restore_file_names(findings, &asked.sources);
    restore_file_names(launches, &asked.sources);
    print_report(&asked, findings, launches);
    if (asked.report_path) write_report(asked.report_path, report);
    if (count_findings(findings, "error")) status = EXIT_CHECK_FAILED;
    json_decref(report);
    return status;
}

const command sim_command = {
    .name = "sim",
    .passes_arguments_on = true,
    .summary = "Run a CUDA program without a GPU, and show the lines that are wrong or slow",
    .usage = "FILE.cu [MORE FILES] [OPTIONS] [-- THE PROGRAM'S ARGUMENTS]",
    .example = "upwarp sim transpose.cu -D TILE=32 --report report.json -- 256",
    .run = run_sim,
};
