/* Turns a profile's figures into sentences. */
#include "cli/fields.h"
#include "cli/ladder.h"
#include "cli/profile.h"

enum {
    BUSY_PERCENT = 60, /* of its peak. If no unit reaches this, the time goes in waiting */
    SECTOR_BYTES = 32,
};

typedef struct {
    const char *figure, *name, *text;
} meaning;

static const meaning units[] = {
    {"dram_percent", "dram", "the bandwidth of GPU memory. Only moving fewer bytes can gain much"},
    {"l2_percent", "l2",
     "the L2 cache. Use all of each sector, and keep what is reused in shared memory or registers"},
    {"l1_percent", "l1",
     "L1 and shared memory. Coalesce, avoid bank conflicts, and reuse values from registers"},
    {"tensor_percent", "tensor_cores", "the tensor cores, as a large matrix product should be"},
    {"sm_percent", "instructions",
     "instructions. Run fewer: wider loads, less index arithmetic, more work per thread"},
    {NULL}};

static const meaning stalls[] = {
    {"stall_long_scoreboard", "memory_latency",
     "loads from global memory. Keep more in flight: wider loads, or more per thread"},
    {"stall_short_scoreboard", "shared_latency",
     "shared memory and shuffles. Look for bank conflicts, and do more between them"},
    {"stall_barrier", "barriers", "one another, at barriers. Use fewer, or do more work between them"},
    {"stall_membar", "fences", "memory fences. Use fewer"},
    {"stall_lg_throttle", "memory_queue",
     "room in the queue to global memory. Make fewer and wider accesses"},
    {"stall_mio_throttle", "shared_queue",
     "room in the queue to shared memory. Make fewer and wider accesses"},
    {"stall_math_pipe_throttle", "arithmetic_queue",
     "an arithmetic unit. Spread the work over other kinds of instruction"},
    {"stall_wait", "dependencies", "their own last instruction. Give each thread independent work"},
    {"stall_drain", "store_latency",
     "their last stores and atomics, before they can exit. Atomics on one address take turns"},
    {NULL}};

static const meaning *largest_of(const meaning *list, json_t *launch) {
    const meaning *largest = list;
    for (; list->figure; list++)
        if (real_field(launch, list->figure) > real_field(launch, largest->figure)) largest = list;
    return largest;
}

static json_t *remark(const char *name, json_t *text) {
    return json_pack("{ssso}", "name", name, "text", text);
}

/* An SM's figure is that of its busiest part, which may be the way to L1 or the tensor cores. */
static const meaning *busiest_unit(json_t *launch) {
    enum { SAME_WITHIN_PERCENT = 3 };
    double most = real_field(launch, largest_of(units, launch)->figure);
    const meaning *unit = units;
    while (real_field(launch, unit->figure) < most - SAME_WITHIN_PERCENT) unit++;
    return unit;
}

json_t *explain_bound(json_t *launch) {
    const meaning *unit = busiest_unit(launch), *stall = largest_of(stalls, launch);
    double percent = real_field(launch, unit->figure), blocks = real_field(launch, "blocks");
    if (percent >= BUSY_PERCENT)
        return remark(unit->name,
                      json_sprintf("At %.0f%% of the peak, it is bound by %s.", percent, unit->text));
    if (blocks < real_field(launch, "sms"))
        return remark("small_grid",
                      json_sprintf("It is bound by its grid: %.0f block%s cannot fill %.0f SMs.", blocks,
                                   plural((long long)blocks, "s"), real_field(launch, "sms")));
    return remark(
        stall->name,
        json_sprintf("No unit is busy, so it is bound by waiting. Warps wait most for %s.", stall->text));
}

static double per(double total, double events) { return events > 0 ? total / events : 0; }

json_t *explain_waste(json_t *totals, double bytes_needed) {
    enum { WIDEST_COALESCED_REQUEST = 16 /* sectors */, FEW_ELEMENTS_PER_ATOMIC = 32 };
    work w = work_of(totals);
    double traffic = per(SECTOR_BYTES * w.sectors, bytes_needed);
    double spread =
        fmax(per(real_field(totals, "global_load_sectors"), real_field(totals, "global_load_requests")),
             per(real_field(totals, "global_store_sectors"), real_field(totals, "global_store_requests")));
    double replays = per(w.conflicts, real_field(totals, "shared_load_requests") +
                                          real_field(totals, "shared_store_requests"));
    double divergence = per(w.divergent, real_field(totals, "branches"));

    json_t *remarks = json_array();
    if (traffic > 1.25 && spread > WIDEST_COALESCED_REQUEST)
        json_array_append_new(
            remarks, remark("uncoalesced",
                            json_sprintf("Accesses are not coalesced: a warp's request touches %.0f sectors, "
                                         "and the call asks for %.1f times the bytes that it needs.",
                                         spread, traffic)));
    else if (traffic > 1.25)
        json_array_append_new(
            remarks,
            remark("repeated_reads", json_sprintf("The call asks for %.1f times the bytes that it needs: it "
                                                  "reads data again, or uses only part of each sector.",
                                                  traffic)));
    if (replays > 0.5)
        json_array_append_new(
            remarks,
            remark(
                "bank_conflicts",
                json_sprintf("Bank conflicts: an access to shared memory is replayed %.1f times on average.",
                             replays)));
    if (divergence > 0.1)
        json_array_append_new(
            remarks,
            remark("divergence",
                   json_sprintf("%.0f%% of the branches split their warp, whose halves then take turns.",
                                100 * divergence)));
    if (w.atomics * FEW_ELEMENTS_PER_ATOMIC * sizeof(float) > bytes_needed)
        json_array_append_new(
            remarks,
            remark("atomics",
                   json_sprintf(
                       "It makes %.0f atomic updates of global memory. Those on one address take turns.",
                       w.atomics)));
    return remarks;
}

void print_waste(json_t *remarks) {
    for (size_t i = 0; i < json_array_size(remarks); i++)
        puts(text_field(json_array_get(remarks, i), "text"));
}
