/* upwarp train: fits a small network to labelled images. */
#include "cli/train.h"

#include "apps/clock.h"
#include "apps/ranks/ranks.h"
#include "apps/train/trainer.h"
#include "harness/trial.h"

#include <math.h>
#include <stdlib.h>

enum { USUAL_REPORT_STEPS = 50 };

typedef struct {
    train_wish wish;
    checkpoint run;
    trainer trainer;
    failure why;
    double saved_step;   /* that the file holds, or NaN */
    double last_saved;   /* the clock then */
    double step_seconds; /* in the last stretch that only replayed graphs, or NaN */
} session;

static long long step_of(const session *s) { return (long long)s->run.settings[STEP]; }

/* Every rank sees the same numbers, so all of them get here. */
static _Noreturn void stop_diverged(session *s, const char *what) {
    char *kept = isnan(s->saved_step) ? formatted("nothing was saved")
                                      : formatted("%s still holds step %.0f", s->wish.output, s->saved_step);
    trainer_close(&s->trainer);
    bool speaks = ranks_rank() == 0;
    ranks_leave();
    if (speaks)
        say("training diverged: by step %lld %s, and %s. Start again with a lower --lr", step_of(s), what,
            kept);
    free(kept);
    exit(EXIT_CHECK_FAILED);
}

static void save(session *s) {
    bool works = false;
    if (!trainer_download(&s->trainer) || !trainer_probe(&s->trainer, &works)) refuse("%s", s->why.text);
    if (!check_finite(&s->run, &s->why)) stop_diverged(s, s->why.text);
    if (!works) stop_diverged(s, "the network's outputs overflow");
    if (ranks_rank() == 0) {
        whole_file file = begin_file(s->wish.output);
        if (!write_checkpoint(&s->run, file.stream, &s->why)) refuse("%s", s->why.text);
        finish_file(&file);
    }
    s->saved_step = s->run.settings[STEP];
    s->last_saved = seconds_now();
}

static bool is_time_to_save(const session *s) {
    bool due = seconds_now() - s->last_saved >= s->wish.save_seconds;
    ranks_host_broadcast(&due, sizeof due); /* by one clock */
    return due;
}

static void show(const session *s, report line, bool ends_a_line) {
    long long per_epoch = steps_per_epoch(s->run.settings);
    char *text = formatted("epoch %lld/%.0f  step %lld  loss %.4f", (step_of(s) + per_epoch - 1) / per_epoch,
                           s->run.settings[EPOCHS], step_of(s), line.loss);
    progress("%s", ends_a_line ? "" : text);
    if (ends_a_line && !s->wish.as_json) {
        printf(isnan(line.accuracy) ? "%s\n" : "%s  test accuracy %.2f%%\n", text, 100 * line.accuracy);
        fflush(stdout);
    }
    free(text);
}

static long long least(long long a, long long b) { return a < b ? a : b; }
static long long next_multiple(long long after, long long of) { return (after / of + 1) * of; }

/* Steps up to the next report, the end of the epoch or `last`. */
static void take_a_stretch(session *s, long long last, long long report_steps) {
    long long epoch_end = next_multiple(step_of(s), steps_per_epoch(s->run.settings));
    long long end = least(least(last, epoch_end), next_multiple(step_of(s), report_steps)),
              steps = end - step_of(s);
    report line = {(double)end, .accuracy = NAN};
    int set_ups = s->trainer.set_ups;
    double start = seconds_now();
    if (!trainer_advance(&s->trainer, steps, &line.loss)) refuse("%s", s->why.text);
    if (s->trainer.set_ups == set_ups && steps == report_steps)
        s->step_seconds = (seconds_now() - start) / (double)steps;
    if (!isfinite(line.loss)) stop_diverged(s, isnan(line.loss) ? "the loss is NaN" : "the loss is infinite");

    bool is_milestone = end == epoch_end || end == last;
    if (is_milestone && s->trainer.test->count && !trainer_score(&s->trainer, &line.accuracy))
        refuse("%s", s->why.text);
    if (!add_report(&s->run, line, &s->why)) refuse("%s", s->why.text);
    if (ranks_rank() == 0) show(s, line, is_milestone);
    if (end < last && is_time_to_save(s)) save(s);
}

static json_t *real_or_null(double value) { return isnan(value) ? json_null() : json_real(value); }

static void summarise(const session *s) {
    if (s->wish.plot) write_loss_plot(&s->run, s->wish.plot);
    if (!s->wish.as_json) {
        print_loss_plot(&s->run);
        printf("%s holds step %lld of %lld\n", s->wish.output, step_of(s), steps_in_all(s->run.settings));
        return;
    }
    json_t *history = json_array();
    for (const report *r = s->run.history; r < s->run.history + s->run.report_count; r++)
        json_array_append_new(history, json_pack("{sI sf so}", "step", (json_int_t)r->step, "loss", r->loss,
                                                 "accuracy", real_or_null(r->accuracy)));
    print_json(json_pack("{sI sI so so}", "step", step_of(s), "steps", steps_in_all(s->run.settings),
                         "step_us", real_or_null(in_simulator() ? NAN : 1e6 * s->step_seconds), "history",
                         history));
}

static int run(int argc, char **argv) {
    static session s = {.saved_step = NAN, .step_seconds = NAN};
    s.wish = parse_train_arguments(argc, argv);
    choose_backend_and_join(s.wish.backend);
    dataset train, test;
    if (prepare_run(&s.wish, &s.run, &train, &test)) s.saved_step = s.run.settings[STEP];
    if (!trainer_open(&s.trainer, &s.run, &train, &test, &s.why)) refuse("%s", s.why.text);

    long long last = least(s.wish.last_step, steps_in_all(s.run.settings));
    long long report_steps = s.wish.report_steps ? s.wish.report_steps
                             : in_simulator()    ? 1
                                                 : USUAL_REPORT_STEPS;
    if (in_simulator() && ranks_rank() == 0 && (double)(last - step_of(&s)) * s.run.settings[BATCH] > 1e4)
        say("the simulator will take long over this; try --examples 256 --batch 16 --epochs 2");
    s.last_saved = seconds_now();
    while (step_of(&s) < last) take_a_stretch(&s, last, report_steps);
    if (s.saved_step != s.run.settings[STEP] || s.wish.names) save(&s);
    ranks_watch(NULL);
    if (ranks_rank() == 0) summarise(&s);

    trainer_close(&s.trainer);
    ranks_leave();
    free_dataset(&train);
    free_dataset(&test);
    free_checkpoint(&s.run);
    return EXIT_SUCCESS;
}

const command train_command = {"train", "Fit LeNet-5 or an MLP to images in MNIST's format, for `classify`",
                               "FOLDER",
                               "upwarp train /usr/share/datasets/fashion-mnist -o fashion.safetensors", run};
