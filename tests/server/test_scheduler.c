/* The page pool, the prefix cache and the scheduler, against the mock model. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "apps/llm/schedule/scheduler.h"
#include "tests/server/mock_model.h"

#include <cmocka.h>

enum { PAGE = MODEL_PAGE_TOKENS, MOST_CLIENTS = 40, LONGEST = 12 * PAGE, SEEDS = 400 };

typedef struct {
    sequence sequence;
    enum { UNSENT, LIVE, GONE } state;
    int ends_at; /* as an end-of-text token would, which the scheduler cannot foresee */
} client;

static scheduler subject;
static client clients[MOST_CLIENTS];

static int between(int low, int high) { return low + (int)(lrand48() % (high - low + 1)); }

static void start(model_options options, bool shares_prefixes) {
    failure why;
    memset(clients, 0, sizeof clients);
    assert_true(scheduler_open(&subject, model_open("", &options, &why), shares_prefixes, &why));
}

/* A prompt is `common` tokens of its family, and then its own. */
static client *add(int index, int family, int common, int count, int limit) {
    int32_t prompt[LONGEST];
    for (int i = 0; i < count; i++) prompt[i] = i < common ? (family * 7 + i) % 100 : 100 + index;
    client *c = &clients[index];
    model_sampling sampling = {
        .temperature = (float)(index % 2), .seed = index, .repetition_penalty = (float)(index % 3)};
    assert_true(scheduler_add(&subject, &c->sequence, prompt, count, limit, sampling));
    c->state = LIVE;
    c->ends_at = limit;
    return c;
}

static void leave(client *c) {
    scheduler_remove(&subject, &c->sequence);
    c->state = GONE;
}

static void check_pages(void) {
    const page_pool *pool = &subject.pool;
    int *users = calloc(pool->count, sizeof *users), free_pages = 0, cached_pages = 0;
    for (const client *c = clients; c < clients + MOST_CLIENTS; c++)
        for (int i = 0; c->state == LIVE && i < c->sequence.table.count; i++)
            users[c->sequence.table.ids[i]]++;
    for (int i = 0; i < pool->count; i++) {
        const page *p = &pool->pages[i];
        assert_int_equal(p->users, users[i]);
        assert_true(p->parent || (p->users <= 1 && !p->children));
        free_pages += !p->users && !p->parent;
        cached_pages += !p->users && p->parent;
    }
    assert_int_equal(pool->free, free_pages);
    assert_int_equal(pool->cached, cached_pages);
    free(users);
}

/* Returns how many sequences gained a token, each of which must be the one that it would get alone. */
static int advance(void) {
    sequence *advanced[MOST_CLIENTS];
    int count;
    failure why = {""};
    scheduler_step(&subject, advanced, &count, &why);
    assert_string_equal(why.text, "");
    for (int i = 0; i < count; i++) {
        sequence *s = advanced[i];
        assert_int_equal(((client *)s)->state, LIVE);
        assert_int_equal(s->tokens[s->count - 1], mock_next_token(s->tokens, s->count - 1, s->sampling));
        if (s->count == ((client *)s)->ends_at) leave((client *)s);
    }
    check_pages();
    return count;
}

static void run_until_idle(void) {
    for (int steps = 0; scheduler_is_busy(&subject); steps++) {
        assert_true(steps < MOST_CLIENTS * LONGEST * LONGEST);
        advance();
    }
}

static void finish(void) {
    run_until_idle();
    for (int i = 0; i < MOST_CLIENTS; i++) assert_int_not_equal(clients[i].state, LIVE);
    assert_int_equal(subject.pool.free + subject.pool.cached, subject.pool.count);
    scheduler_close(&subject);
    model_close(subject.model);
}

static void random_load_gets_the_right_tokens_and_returns_every_page(void **state) {
    (void)state;
    int64_t preemptions = 0, cached_tokens = 0;
    for (int seed = 0; seed < SEEDS; seed++) {
        srand48(seed);
        start((model_options){.pages = between(1, 16),
                              .sequences = between(1, 12),
                              .step_tokens = between(1, 80),
                              .context = between(PAGE, LONGEST)},
              seed % 4 != 0);
        for (int sent = 0, pace = between(1, 20); sent < MOST_CLIENTS;) {
            for (int burst = between(0, pace) ? 0 : between(1, 5); burst && sent < MOST_CLIENTS; burst--) {
                int limit = between(2, subject.limits.context), count = between(1, limit - 1);
                client *c = add(sent++, between(0, 2), between(0, 2 * count), count, limit);
                if (between(0, 1)) c->ends_at = between(count + 1, limit);
            }
            client *unlucky = &clients[between(0, MOST_CLIENTS - 1)];
            if (unlucky->state == LIVE && !between(0, 9)) leave(unlucky);
            advance();
        }
        finish();
        preemptions += subject.preemptions;
        cached_tokens += subject.cached_tokens;
    }
    assert_in_range(preemptions, SEEDS, INT32_MAX); /* the load did reach both */
    assert_in_range(cached_tokens, SEEDS * PAGE, INT32_MAX);
}

static int cached_tokens_of(int index, int family, int common, int count) {
    client *c = add(index, family, common, count, count + 1);
    run_until_idle();
    return c->sequence.cached;
}

static void a_hit_is_whole_pages_and_never_the_last_token(void **state) {
    (void)state;
    start((model_options){.pages = 40, .sequences = 4}, true);
    assert_int_equal(cached_tokens_of(0, 0, 4 * PAGE, 4 * PAGE), 0);
    assert_int_equal(cached_tokens_of(1, 0, 4 * PAGE, 4 * PAGE), 3 * PAGE);
    assert_int_equal(cached_tokens_of(2, 0, 4 * PAGE, 4 * PAGE + 1), 4 * PAGE);
    assert_int_equal(cached_tokens_of(3, 0, 2 * PAGE - 1, 4 * PAGE), PAGE);
    assert_int_equal(cached_tokens_of(4, 1, 4 * PAGE, 4 * PAGE), 0);
    finish();
}

static void eviction_takes_the_tips_of_the_least_recently_used(void **state) {
    (void)state;
    start((model_options){.pages = 8, .sequences = 4}, true);
    const int count = 3 * PAGE + 1;
    cached_tokens_of(0, 0, count, count);
    cached_tokens_of(1, 1, count, count);
    assert_int_equal(cached_tokens_of(2, 0, count, count), 3 * PAGE);
    cached_tokens_of(3, 2, count, count);
    assert_int_equal(cached_tokens_of(4, 0, count, count), 3 * PAGE);
    assert_int_equal(cached_tokens_of(5, 1, count, count), PAGE);
    finish();
}

static void prompts_that_run_together_end_up_sharing_pages(void **state) {
    (void)state;
    start((model_options){.pages = 40, .sequences = 4}, true);
    for (int i = 0; i < 4; i++) add(i, 0, 3 * PAGE, 3 * PAGE + 1, 4 * PAGE);
    advance();
    assert_int_equal(subject.pool.count - subject.pool.free, 3 + 4);
    finish();
}

static void decoding_goes_on_while_a_long_prompt_is_read(void **state) {
    (void)state;
    start((model_options){.pages = 40, .sequences = 4, .step_tokens = 11}, true);
    add(0, 0, 0, 1, 100);
    assert_int_equal(advance(), 0); /* nothing is collected until the next step is on its way */
    add(1, 1, 0, 100, 101);
    for (int step = 0; step < 10; step++) assert_int_equal(advance(), 1);
    assert_int_equal(advance(), 2);
    finish();
    assert_int_equal(subject.steps_run, 99);
}

static void the_oldest_is_never_preempted(void **state) {
    (void)state;
    start((model_options){.pages = 8, .sequences = 4}, true);
    for (int i = 0; i < 4; i++) add(i, i, 0, 1, 8 * PAGE);
    for (int step = 0; step < 8 * PAGE; step++) advance();
    assert_int_equal(clients[0].state, GONE);
    assert_int_equal(subject.preemptions, 3);
    finish();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_load_gets_the_right_tokens_and_returns_every_page),
        cmocka_unit_test(a_hit_is_whole_pages_and_never_the_last_token),
        cmocka_unit_test(eviction_takes_the_tips_of_the_least_recently_used),
        cmocka_unit_test(prompts_that_run_together_end_up_sharing_pages),
        cmocka_unit_test(decoding_goes_on_while_a_long_prompt_is_read),
        cmocka_unit_test(the_oldest_is_never_preempted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
