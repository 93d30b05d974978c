/* The table that `climb` prints: times on a GPU, and counters in the simulator. */
#include "cli/ladder.h"

#include "cli/fields.h"
#include "cli/ops.h"
#include "cli/peer_times.h"

enum { BAR_CELLS = 20, EIGHTHS = 8 };

static void print_bar(double share, style how) {
    static const char *const parts[] = {" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    int left = (int)ceil(fmin(share, 1) * BAR_CELLS * EIGHTHS);
    printf("  %s", paint(stdout, how));
    for (int cell = 0; cell < BAR_CELLS; cell++, left -= EIGHTHS)
        fputs(parts[left < 0 ? 0 : left > EIGHTHS ? EIGHTHS : left], stdout);
    printf("%s ", paint(stdout, PLAIN));
}

static bool is_arithmetic(json_t *ladder) {
    return strcmp(text_field(ladder, "bound_by"), "arithmetic") == 0;
}

static void print_time(json_t *ladder, json_t *row, style how) {
    double microseconds = time_of(row), share = real_field(ladder, "floor_us") / microseconds;
    double per_microsecond = real_field(ladder, is_arithmetic(ladder) ? "flops" : "bytes") / microseconds;
    json_t *best = fastest_of(json_object_get(ladder, "peers"));
    printf("%10.1f %8.1f %5.1f%%", microseconds, per_microsecond / (is_arithmetic(ladder) ? 1e6 : 1e3),
           100 * share);
    if (best) printf(" %7.*fx", time_of(best) < 0.1 * microseconds ? 3 : 2, time_of(best) / microseconds);
    print_bar(share, how);
}

work work_of(json_t *row) {
    return (work){real_field(row, "global_load_sectors") + real_field(row, "global_store_sectors"),
                  real_field(row, "shared_load_conflicts") + real_field(row, "shared_store_conflicts"),
                  real_field(row, "divergent_branches"), real_field(row, "global_atomics"),
                  real_field(row, "instructions")};
}

static void print_counts(json_t *ladder, json_t *row, style how) {
    double most = 1;
    size_t i;
    json_t *other;
    json_array_foreach(json_object_get(ladder, "rungs"), i, other) most =
        fmax(most, real_field(other, "instructions"));
    work w = work_of(row);
    printf("%10.0f %9.0f %9.0f %12.0f", w.sectors, w.conflicts, w.divergent, w.instructions);
    print_bar(w.instructions / most, how);
}

static void print_rung(json_t *ladder, json_t *row, int width) {
    bool chosen = strcmp(text_field(row, "name"), text_field(ladder, "chosen")) == 0;
    printf("%c %-*s", chosen ? '*' : ' ', width, text_field(row, "name"));
    if (strcmp(text_field(row, "check"), "passed") != 0) {
        bool failed = strcmp(text_field(row, "check"), "failed") == 0;
        const char *why = text_field(row, "why"), *cause = strrchr(why, ':');
        printf("  %s%s: %s%s\n", paint(stdout, failed ? RED : DIM), text_field(row, "check"),
               failed || !cause ? why : cause + 2, paint(stdout, PLAIN));
        return;
    }
    if (json_is_true(json_object_get(ladder, "simulated")))
        print_counts(ladder, row, chosen ? GREEN : CYAN);
    else if (time_of(row) > 0)
        print_time(ladder, row, chosen ? GREEN : CYAN);
    else
        printf("  passed  ");
    printf("%s\n", text_field(row, "idea"));
}

static void print_peer(json_t *ladder, json_t *vendor, int width) {
    printf("  %-*s", width, text_field(vendor, "name"));
    if (time_of(vendor) > 0) print_time(ladder, vendor, YELLOW);
    printf(time_of(vendor) > 0 ? "the peer\n" : "  no time: %s\n", text_field(vendor, "problem"));
}

void print_ladder(json_t *ladder) {
    json_t *rungs = json_object_get(ladder, "rungs"), *peers = json_object_get(ladder, "peers"), *row;
    bool simulated = json_is_true(json_object_get(ladder, "simulated"));
    size_t i;
    int width = 0;
    json_array_foreach(rungs, i, row) width = (int)fmax(width, (double)strlen(text_field(row, "name")));
    progress("%s", "");
    printf("%s%s %s%s on %s\n\n%s  %-*s", paint(stdout, BOLD), text_field(ladder, "op"),
           text_field(ladder, "case"), paint(stdout, PLAIN), text_field(ladder, "device"), paint(stdout, DIM),
           width, "rung");
    if (simulated) printf("%10s %9s %9s %12s", "sectors", "conflicts", "divergent", "instructions");
    if (peers)
        printf("%10s %8s %6s%s", "us", is_arithmetic(ladder) ? "TFLOP/s" : "GB/s", "floor",
               fastest_of(peers) ? "  vs peer" : "");
    printf("%s\n", paint(stdout, PLAIN));
    json_array_foreach(rungs, i, row) print_rung(ladder, row, width);
    json_array_foreach(peers, i, row) print_peer(ladder, row, width);

    printf("\n%s* the library's choice. Each rung is checked against a float64 reference.",
           paint(stdout, DIM));
    if (simulated) printf("\nThese are counts, not times: fewer is better, and the bar shows instructions.");
    if (peers)
        printf("\nA full bar is the floor: %.1f us at this GPU's peak %s rate.",
               real_field(ladder, "floor_us"), text_field(ladder, "bound_by"));
    printf("%s\n", paint(stdout, PLAIN));
}
