/* What the parts of the server share. All of it but the worker belongs to the HTTP thread. */
#pragma once

#include "apps/clock.h"
#include "apps/server/server.h"
#include "apps/server/worker.h"

#include <event2/event.h>
#include <event2/http.h>
#include <jansson.h>
#include <netdb.h>

enum { STATUS_CODES = 600, LATENCY_BUCKETS = 12 };

typedef struct completion completion;

typedef struct connection {
    server *server;
    struct bufferevent *socket;
    struct evhttp_connection *http; /* NULL until libevent has made it */
    struct event *timer;
    bool is_excess;         /* it came past the limit, and only gets a 503 */
    bool is_answering;      /* from the end of a request until all of its reply is written */
    completion *completion; /* that is being generated for it */
    LIST_ENTRY(connection) link;
} connection;

typedef struct {
    int64_t counts[LATENCY_BUCKETS + 1];
    double sum;
} histogram;

struct server {
    server_options options;
    char url[NI_MAXHOST + 32];
    struct event_base *events;
    struct evhttp *http;
    struct evconnlistener *listener;
    struct event *signals[2];
    bool is_draining;

    uw_llm *llm;
    int context;
    time_t started;
    worker worker;

    LIST_HEAD(, connection) connections;
    int connection_count, answering_count, completion_count;

    int64_t replies[STATUS_CODES], hang_ups;
    histogram first_token_seconds, request_seconds;
};

/* ---- connections.c */

/* Applies the limits on connections, headers, bodies and time. */
bool limit_connections(server *self, failure *why);

/* The connection of a request that has just arrived whole, or NULL if there was no memory to track it. */
connection *begin_answer(server *self, struct evhttp_request *request);

/* Until generating ends, the client has no deadline, and its hanging up is noticed at once. */
void begin_generating(connection *c, completion *answer);
void end_generating(connection *c);

void close_connections(server *self);

/* ---- server.c */

/* Ends the event loop if the server is draining and owes no answers. */
void exit_if_drained(server *self);

/* ---- routes.c */

void route_request(struct evhttp_request *request, void *self);

bool is_loopback(const struct sockaddr *address);

/* ---- replies.c */

/* The fields of OpenAI's error body. `code` may be NULL, and `param` empty. */
typedef struct {
    int status;
    const char *code;
    char param[96];
    failure why;
} refusal;

/* Always false, so that `return refuse_as(...)` ends a function. */
bool refuse_as(refusal *no, int status, const char *code, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

bool refuse_for_memory(refusal *no);

json_t *error_body(const refusal *no);

/* Both release the JSON. A NULL one, from an allocation that failed, makes append_json false. */
bool append_json(struct evbuffer *buffer, json_t *value);
void reply_json(server *self, struct evhttp_request *request, int status, json_t *body);

/* Sends what is in the request's output buffer. */
void reply(server *self, struct evhttp_request *request, int status, const char *content_type);
void reply_refusal(server *self, struct evhttp_request *request, const refusal *no);

/* ---- request.c */

typedef struct {
    bool is_chat, is_streamed, streams_usage;
} answer_format;

/* Reads the body of a completion request, for which `is_chat` is already set. The stop strings point into the
 * body. The caller frees the prompt, even on failure. */
bool read_request(const server *self, json_t *body, answer_format *format, uw_llm_request *request,
                  refusal *no);

uint64_t random_bits(void);

bool check_model_name(const server *self, const char *name, refusal *no);

/* ---- completion.c */

bool start_completion(connection *c, struct evhttp_request *request, bool is_chat, refusal *no);

/* For when its connection closes. */
void cancel_completion(completion *answer);

/* Passes on the worker's news of at most this many completions. */
void deliver_news(server *self, int most);

/* ---- metrics.c */

void observe(histogram *h, double seconds);
void write_metrics(server *self, struct evbuffer *out);
