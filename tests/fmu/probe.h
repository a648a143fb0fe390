/* The model of the tests' FMU: an integrator, a gain, an echo for each type, and faults on request.
 *
 * It refuses any call that the standards forbid in its mode, and logs every call under the category `calls`.
 * probe2.c and probe3.c give it the functions of each standard. */

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OK, WARNING, DISCARD, ERROR, FATAL };

enum { INSTANTIATED = 1, CONFIGURING = 2, INITIALISING = 4, STEPPING = 8, IN_EVENT = 16, VISITING = 32, TERMINATED = 64 };

/* Value references. Each type has an input at ECHO + 2 * its number, and its echo after that. */
enum { U, Y, X, X0, GAIN, FAIL_AT, FAILURE, STOP_AT, LIMIT, PERIOD, STRICT, TIME, LAST_STEP, STEPS, EVENTS, SHARED, REALS };
enum { WORD = 50, LENGTH, VECTOR, DOUBLED, PAIR, SWAPPED, ECHO = 100 };

/* All that a state holds. */
typedef struct {
    double real[REALS], slope, next_tick, vector[8];
    int16_t pair[2];
    uint64_t length;
    unsigned char echo[16][64];
    size_t binary_size;
    int mode;
    bool is_set, has_emptied;
} State;

typedef struct {
    State s;
    void *environment;
    void (*log)(void);
    void (*visit)(void);
    char name[64], word[64];
    bool logs_calls, has_event_mode, may_return_early;
    int states;
} Probe;

/* The steps of all the instances that this copy of the code has. */
static int shared;

static void say(const Probe *p, int status, const char *category, const char *text, double number);

static int refuse(const Probe *p, const char *text, double number) {
    say(p, ERROR, "logStatusError", text, number);
    return ERROR;
}

/* Starts each function. `number` is what its line in the log shows. */
#define ENTER(modes, number)                                   \
    if (p->logs_calls) say(p, OK, "calls", __func__ + 4, number); \
    if (!(p->s.mode & (modes))) return refuse(p, "a call is not allowed in the mode", p->s.mode)

#define RUNNING (INITIALISING | STEPPING | IN_EVENT)

static Probe *create(const char *name, const char *resources, bool logs) {
    Probe *p = calloc(1, sizeof *p);
    if (!p) abort();
    p->s = (State){.real = {[GAIN] = 1, [FAIL_AT] = 1e9, [FAILURE] = ERROR, [STOP_AT] = 1e9, [LIMIT] = 1e9}, .length = 2};
    p->s.mode = INSTANTIATED;
    p->logs_calls = logs;
    snprintf(p->name, sizeof p->name, "%s", name);
    char path[4096];
    snprintf(path, sizeof path, "%sword.txt", resources);
    FILE *file = fopen(path, "r");
    if (file) {
        if (!fgets(p->word, sizeof p->word, file)) abort();
        fclose(file);
    }
    return p;
}

static void destroy(Probe *p) {
    if (p->logs_calls) say(p, OK, "calls", "FreeInstance", p->states);
    free(p);
}

static int get_reals(Probe *p, const uint32_t *references, size_t count, double *values) {
    State *s = &p->s;
    if (s->real[STRICT] && s->is_set && s->mode == STEPPING) return refuse(p, "a get follows a set at", s->real[TIME]);
    if (s->mode == INITIALISING) s->real[X] = s->real[X0];
    s->real[Y] = s->real[GAIN] * s->real[U];
    s->real[SHARED] = shared;
    for (size_t i = 0; i < count; i++) {
        if (references[i] < REALS) *values++ = s->real[references[i]];
        else if (references[i] == DOUBLED) for (size_t j = 0; j < s->length; j++) *values++ = 2 * s->vector[j];
        else return refuse(p, "there is no real to get at", references[i]);
    }
    return OK;
}

/* Where there is an event mode, only continuous inputs can be set outside it. */
static bool takes_discrete(const Probe *p) { return p->s.mode & (p->has_event_mode ? INITIALISING | IN_EVENT : RUNNING); }

static int set_reals(Probe *p, const uint32_t *references, size_t count, const double *values) {
    State *s = &p->s;
    for (size_t i = 0; i < count; i++) {
        const bool is_input = references[i] == U || references[i] == VECTOR;
        const bool is_allowed = is_input ? s->mode != INSTANTIATED
                                         : s->mode & (INSTANTIATED | INITIALISING) || (references[i] == GAIN && takes_discrete(p));
        if (!is_allowed) return refuse(p, "it is no time to set the real", references[i]);
        if (references[i] < REALS) s->real[references[i]] = *values++;
        else if (references[i] == VECTOR) for (size_t j = 0; j < s->length; j++) s->vector[j] = *values++;
        else return refuse(p, "there is no real to set at", references[i]);
    }
    s->is_set = true;
    return OK;
}

/* The echo of the type with this number. */
static int get_echo(Probe *p, int type, const uint32_t *references, size_t count, void *values, size_t size) {
    for (size_t i = 0; i < count; i++) {
        if (references[i] != ECHO + 2u * type + 1) return refuse(p, "there is no echo at", references[i]);
        memcpy((char *)values + i * size, p->s.echo[type], size);
    }
    return OK;
}

static int set_echo(Probe *p, int type, const uint32_t *references, size_t count, const void *value, size_t size) {
    if (count != 1 || references[0] != ECHO + 2u * type || size > 64) return refuse(p, "there is no input at", references[0]);
    if (!takes_discrete(p)) return refuse(p, "it is no time to set", references[0]);
    memcpy(p->s.echo[type], value, size);
    return OK;
}

static int get_strings(Probe *p, const uint32_t *references, size_t count, const char **values) {
    for (size_t i = 0; i < count; i++) values[i] = references[i] == WORD ? p->word : (const char *)p->s.echo[0];
    return OK;
}

/* Fails if it is asked to, and else counts a step. */
static int begin_step(Probe *p, double time, double seconds) {
    State *s = &p->s;
    if (fabs(time - s->real[TIME]) > 1e-9 || !(seconds > 0)) return refuse(p, "it cannot step from", time);
    if (time >= s->real[FAIL_AT]) {
        say(p, (int)s->real[FAILURE], "logStatusError", "#r2# has run away to", s->real[X]);
        if (s->real[FAILURE] < 0) _Exit(9);
        if (s->real[FAILURE] > WARNING) return (int)s->real[FAILURE];
    }
    s->real[LAST_STEP] = seconds;
    s->real[STEPS]++;
    s->is_set = false;
    shared++;
    return OK;
}

static void end_initialisation(Probe *p) {
    p->s.real[X] = p->s.real[X0];
    p->s.next_tick = p->s.real[TIME] + p->s.real[PERIOD];
    p->s.is_set = false;
    p->s.mode = p->has_event_mode ? IN_EVENT : STEPPING;
}

static State *copy_state(Probe *p, const void *bytes) {
    State *state = malloc(sizeof *state);
    if (!state) abort();
    p->states++;
    return memcpy(state, bytes, sizeof *state);
}

/* The functions for states, which differ only in their names. */
#define STATES(get, set, release, size, serialise, deserialise)                                         \
    int get(Probe *p, State **state) { ENTER(RUNNING, 0); *state = copy_state(p, &p->s); return OK; }   \
    int set(Probe *p, const State *state) { ENTER(RUNNING, 0); p->s = *state; return OK; }              \
    int release(Probe *p, State **state) { free(*state); *state = NULL; p->states--; return OK; }       \
    int size(Probe *p, const State *state, size_t *count) { *count = sizeof *state; return OK; }        \
    int serialise(Probe *p, const State *state, char *bytes, size_t count) { memcpy(bytes, state, count); return OK; } \
    int deserialise(Probe *p, const char *bytes, size_t count, State **state) {                         \
        if (count != sizeof **state) return refuse(p, "no state has the size", count);                  \
        *state = copy_state(p, bytes);                                                                  \
        return OK;                                                                                      \
    }
