/* nvcc pastes the paths that it is given into shell commands, where `$(...)` in a name would run and a quote
 * or a comma would break. So it is given only plain paths: any other is reached through a symbolic link in
 * the scratch folder. */
#include "cli/sim_compile.h"

#include "cli/fields.h"
#include "cli/sim_process.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char plain_characters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789/._+-";

static bool is_plain(const char *path) { return path[strspn(path, plain_characters)] == '\0'; }

static char *absolute_path(const char *path) {
    char *absolute = realpath(path, NULL);
    if (!absolute) refuse("cannot read %s: %s", path, strerror(errno));
    return absolute;
}

/* The link keeps as much of the name as is plain, since the compiler's messages will show it. */
static char *link_to(const char *absolute) {
    static int links_made;
    char *name = formatted("%d-%.200s", ++links_made, strrchr(absolute, '/') + 1);
    while (!is_plain(name)) name[strspn(name, plain_characters)] = '_';
    char *link = formatted("%s/%s", scratch_folder(), name);
    if (symlink(absolute, link) != 0) refuse("cannot make %s: %s", link, strerror(errno));
    free(name);
    return link;
}

static char *plain_folder(const char *path) {
    char *absolute = absolute_path(path);
    if (is_plain(absolute)) return absolute;
    char *link = link_to(absolute);
    free(absolute);
    return link;
}

/* nvcc resolves a link that it is asked to compile, but not one that a file includes. */
static char *plain_source(const char *path, const char *epilogue) {
    char *absolute = absolute_path(path);
    struct stat status;
    if (stat(absolute, &status) != 0 || !S_ISREG(status.st_mode)) refuse("%s is not a file", path);
    if (is_plain(absolute) && !epilogue) return absolute;

    char *link = link_to(absolute);
    const char *extension = epilogue ? ".cu" : strrchr(link, '.');
    char *includer = formatted("%s.includer%s", link, extension ? extension : "");
    whole_file file = begin_file(includer);
    fprintf(file.stream, "#include \"%s\"\n%s", is_plain(absolute) ? absolute : link,
            epilogue ? epilogue : "");
    finish_file(&file);
    free(absolute);
    free(link);
    return includer;
}

static void add_include_folder(command_line *line, const char *folder) {
    add_argument(line, "-I");
    add_owned_argument(line, plain_folder(folder));
}

/* The simulator replaces the shared runtime, reads the PTX, which must not be compressed, and reports by
 * line. Machine code is made too, so that whatever ptxas would refuse for a real GPU is refused here. */
static void add_simulator_flags(command_line *line, const char *architecture) {
    const char *features = strcmp(architecture, "90") == 0 ? "a" : ""; /* wgmma needs sm_90a */
    char *target = formatted("%s%s", architecture, features);
    add_argument(line, "-cudart=shared");
    add_argument(line, "--no-compress");
    add_argument(line, "-lineinfo");
    add_argument(line, "-gencode=arch=compute_%s,code=[sm_%s,compute_%s]", target, target, target);
    free(target);
}

static void add_sources(command_line *line, const cuda_sources *sources) {
    for (int i = 0; i < sources->file_count; i++) {
        char *copy = formatted("%s", sources->files[i]);
        add_owned_argument(line, plain_source(sources->files[i], i == 0 ? sources->epilogue : NULL));
        add_include_folder(line, dirname(copy));
        free(copy);
    }
    for (int i = 0; i < sources->include_folders.count; i++)
        add_include_folder(line, sources->include_folders.items[i]);
    for (int i = 0; i < sources->macros.count; i++) add_argument(line, "-D%s", sources->macros.items[i]);
    for (int i = 0; i < sources->nvcc_flags.count; i++)
        add_argument(line, "%s", sources->nvcc_flags.items[i]);
}

char *compile_cuda(const cuda_sources *sources) {
    const char *chosen_nvcc = getenv("CUDACXX");
    char *program = formatted("%s/program", scratch_folder());
    command_line line = {0};
    add_argument(&line, "%s",
                 chosen_nvcc && *chosen_nvcc      ? chosen_nvcc
                 : access(UPWARP_NVCC, X_OK) == 0 ? UPWARP_NVCC
                                                  : "nvcc");
    add_simulator_flags(&line, sources->architecture);
    add_sources(&line, sources);
    add_argument(&line, "-o");
    add_argument(&line, "%s", program);

    int status = run_program(line.items, STDERR_FILENO);
    exit_if_interrupted();
    free_command_line(&line);
    if (status == 0) return program;
    free(program);
    return NULL;
}

bool same_file(const char *path, const char *other_path) {
    struct stat one, other;
    return stat(path, &one) == 0 && stat(other_path, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

static char *users_name_for(const cuda_sources *sources, const char *compiled_path) {
    for (int i = 0; i < sources->file_count; i++)
        if (same_file(sources->files[i], compiled_path)) return formatted("%s", sources->files[i]);
    bool through_link = strncmp(compiled_path, scratch_folder(), strlen(scratch_folder())) == 0;
    char *resolved = through_link ? realpath(compiled_path, NULL) : NULL;
    return resolved ? resolved : formatted("%s", compiled_path);
}

void restore_file_names(json_t *items, const cuda_sources *sources) {
    json_t *item, *line;
    size_t item_index, line_index;
    json_array_foreach(items, item_index, item) {
        json_array_foreach(json_object_get(item, "lines"), line_index, line) {
            char *name = users_name_for(sources, text_field(line, "file"));
            json_t *text = json_string(name); /* JSON cannot hold a name that is not UTF-8 */
            if (text) json_object_set_new(line, "file", text);
            free(name);
        }
    }
}
