#include "cli/peer_times.h"

#include "cli/cli.h"
#include "harness/peers.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

/* Other ops have only PyTorch's peers, which bench/scoreboard.py times. */
static bool has_peer_module(const uw_op *op) {
    static const char *const names[] = {OPS_WITH_PEERS NULL};
    for (const char *const *name = names; *name; name++)
        if (strcmp(*name, op->name) == 0) return true;
    return false;
}

/* A module that does not load is named in the results if it `is_expected`, or if its file is there. */
static void time_module(json_t *results, stopwatch *w, cudaStream_t stream, const char *suffix,
                        bool is_expected) {
    const problem *p = &w->trial->problem;
    char *name = formatted("peers/%s%s.so", p->op->name, suffix), *path = shipped_path(name);
    const peer *vendor = load_peers(path);
    if (!vendor && (is_expected || access(path, F_OK) == 0))
        json_array_append_new(
            results, json_pack("{ssss}", "name", name, "problem",
                               access(path, F_OK) ? "it is not built; see `make peers`" : dlerror()));
    for (; vendor && vendor->name; vendor++) {
        double microseconds = 0;
        progress("%s %s: %s", p->op->name, p->name, vendor->name);
        verdict v = time_peer(w, vendor, stream, &microseconds);
        json_array_append_new(results, v.outcome == PASSED
                                           ? json_pack("{sssf}", "name", vendor->name, "us", microseconds)
                                           : json_pack("{ssss}", "name", vendor->name, "problem", v.why));
    }
    free(name);
    free(path);
}

json_t *time_peers(stopwatch *w, cudaStream_t stream) {
    json_t *results = json_array();
    time_module(results, w, stream, "", has_peer_module(w->trial->problem.op));
    time_module(results, w, stream, "-cutlass", false);
    return results;
}

json_t *fastest_of(json_t *peers) {
    json_t *best = NULL, *each;
    size_t i;
    json_array_foreach(peers, i, each) {
        if (time_of(each) > 0 && (!best || time_of(each) < time_of(best))) best = each;
    }
    return best;
}
