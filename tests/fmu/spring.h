/* The model of the tests' second FMU, which has every interface: a mass on a spring, with events of each kind and quirks on request.
 *
 *     x' = v        v' = u + g - k x
 *
 * spring1.c, spring2.c and spring3.c give it the functions of each standard, and spring.rs its description. */

#define _POSIX_C_SOURCE 200809L

#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { OK, WARNING, DISCARD, ERROR, FATAL };
enum { INSTANTIATED, INITIALISING, IN_EVENT, RUNNING };

/* Value references, in the order of spring.rs. All are reals. */
enum {
    TIME, X, V, DX, DV, U, X0, LEVEL, K, G, FLOOR, PERIOD, WRAP, STOP_AT, QUIRK, QUIRK_AT,
    TICKS, CLIPPED, LATCHED, INVERSE, DIRECTIONS, HEIGHT, EXCESS, REALS
};

enum { NONE, EXITS, CRASHES, PRINTS, HANGS, IS_FATAL, HAS_NO_LICENCE, HAS_STATIC_SPACE, GIVES_NAN_SLOPES, REFUSES_SLOPES, MISREADS_FINALITY, FORGETS_NOTHING };

/* All that a state holds. */
typedef struct {
    double r[REALS], stop, clock[8];
    int mode;
    bool is_clipping, has_stop;
} State;

typedef struct {
    State s, before_step;
    /* It cannot be taken back to before this. */
    double final_time;
    void *environment;
    void (*log)(void);
    const char *name;
    bool logs, is_slave, is_lazy;
} Spring;

static atomic_bool is_stepping, is_corrupt;

#ifdef COMPANION
double companion_gain(void);
#else
static double companion_gain(void) { return 1; }
#endif

static void say(const Spring *p, int status, const char *text);

static int refuse(const Spring *p, const char *text) {
    say(p, ERROR, text);
    return ERROR;
}

#define REQUIRE(condition)                                       \
    if (is_corrupt) printf("it is called after a fatal error\n"); \
    if (!(condition)) return refuse(p, "it needs " #condition)

static Spring *create(const char *name, bool logs, bool is_slave) {
    Spring *p = calloc(1, sizeof *p);
    if (!p) abort();
    p->s = (State){.r = {[X0] = 1, [K] = 1, [FLOOR] = -1e9, [WRAP] = 1e9, [STOP_AT] = 1e9}};
    *p = (Spring){.s = p->s, .final_time = -INFINITY, .name = name, .logs = logs, .is_slave = is_slave};
    return p;
}

static void compute(State *s) {
    double *r = s->r;
    if (s->mode <= INITIALISING) r[X] = r[X0];
    r[DX] = r[V];
    r[DV] = r[U] + companion_gain() * r[G] - r[K] * r[X];
    r[CLIPPED] = s->is_clipping ? 1 : r[U];
    r[HEIGHT] = r[X] - r[FLOOR];
    r[EXCESS] = r[U] - 1;
    r[INVERSE] = 1 / r[U];
}

static int get_reals(Spring *p, const unsigned *references, size_t count, double *values) {
    if (!p->is_lazy) compute(&p->s);
    for (size_t i = 0; i < count; i++) {
        REQUIRE(references[i] < REALS && (references[i] != INVERSE || p->s.r[U] != 0));
        values[i] = p->s.r[references[i]];
    }
    return OK;
}

static int set_reals(Spring *p, const unsigned *references, size_t count, const double *values, bool has_event_mode) {
    for (size_t i = 0; i < count; i++) {
        const bool is_discrete_time = p->s.mode == IN_EVENT || !has_event_mode;
        REQUIRE(references[i] == U || references[i] == X0 || (references[i] == LEVEL && is_discrete_time) || p->s.mode <= INITIALISING);
        p->s.r[references[i]] = values[i];
        p->is_lazy = false;
    }
    return OK;
}

static int initialise(Spring *p, int mode) {
    for (int line = 0; line < 100 && p->logs; line++) say(p, OK, "all is well");
    if (p->s.r[QUIRK] == HAS_NO_LICENCE) {
        if (p->logs) say(p, OK, "no licence was found");
        return ERROR;
    }
    compute(&p->s);
    p->s.mode = mode;
    return OK;
}

/* It is not rounded, so three tenths are just above 0.3. */
static double next_tick(const State *s) { return (s->r[TICKS] + 1) * s->r[PERIOD]; }

/* Says whether it asks to terminate. */
static bool handle_event(State *s) {
    double *r = s->r;
    if (r[X] <= r[FLOOR] && r[V] < 0) r[V] *= -0.5;
    if (r[X] > r[WRAP]) r[X] -= r[WRAP];
    if (r[PERIOD] > 0 && r[TIME] >= next_tick(s)) r[TICKS]++;
    s->is_clipping = r[U] > 1;
    r[LATCHED] = r[LEVEL];
    return r[TIME] >= r[STOP_AT];
}

static int get_vector(Spring *p, int first, double *values, size_t count) {
    REQUIRE(count == 2 && !p->is_slave);
    State copy = p->s;
    compute(&copy);
    memcpy(values, copy.r + first, 2 * sizeof *values);
    /* As some exporters have it, it now takes all its variables to be up to date, until anything is set. */
    p->is_lazy = first != X;
    return OK;
}

static int set_states(Spring *p, const double *values, size_t count) {
    REQUIRE(count == 2 && p->s.mode == RUNNING);
    memcpy(p->s.r + X, values, 2 * sizeof *values);
    p->is_lazy = false;
    return OK;
}

static int set_time(Spring *p, double time) {
    REQUIRE(time >= p->final_time - 1e-12);
    p->s.r[TIME] = time;
    p->is_lazy = false;
    return OK;
}

static int misbehave(Spring *p) {
    const int quirk = p->s.r[TIME] >= p->s.r[QUIRK_AT] ? (int)p->s.r[QUIRK] : NONE;
    if (quirk == EXITS) exit(0);
    if (quirk == CRASHES) raise(SIGSEGV);
    if (quirk == PRINTS || quirk == HANGS) printf("hello from C\n");
    while (quirk == HANGS) nanosleep(&(struct timespec){.tv_sec = 1}, NULL);
    if (quirk == HAS_STATIC_SPACE) {
        if (atomic_exchange(&is_stepping, true)) return refuse(p, "two instances step at once");
        nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
        is_stepping = false;
    }
    is_corrupt = quirk == IS_FATAL;
    return is_corrupt ? FATAL : OK;
}

/* The exact solution, for an input that holds. */
static int step(Spring *p, double time, double length, bool is_final) {
    double *r = p->s.r;
    REQUIRE(p->s.mode == RUNNING && !(p->s.has_stop && time + length > p->s.stop));
    if (r[QUIRK] == MISREADS_FINALITY && !is_final && p->before_step.mode == RUNNING) p->s = p->before_step;
    p->before_step = p->s;
    r[TIME] = time;
    if (is_final && r[QUIRK] != MISREADS_FINALITY) p->final_time = time;
    const int status = misbehave(p);
    compute(&p->s);
    const double pace = sqrt(r[K]), turn = pace * length, sine = r[K] ? sin(turn) / pace : length;
    r[X] += r[V] * sine + r[DV] * (r[K] ? 2 * pow(sin(turn / 2), 2) / r[K] : length * length / 2);
    r[V] = r[V] * cos(turn) + r[DV] * sine;
    r[TIME] = time + length;
    return status;
}

static int get_slopes(Spring *p, const unsigned *references, size_t count, double *values) {
    REQUIRE(p->s.r[QUIRK] != REFUSES_SLOPES);
    compute(&p->s);
    for (size_t i = 0; i < count; i++) values[i] = p->s.r[QUIRK] == GIVES_NAN_SLOPES ? NAN : p->s.r[references[i] + DX - X];
    return OK;
}

/* The functions that FMI 2 and 3 have in common. */
#define COMMON(fmi, state, deserialise)                                                                                \
    void fmi##FreeInstance(Spring *p) { if (is_corrupt) printf("it is called after a fatal error\n"); free(p); }       \
    int fmi##Terminate(Spring *p) { REQUIRE(p->s.mode >= IN_EVENT); return OK; }                                       \
    int fmi##EnterEventMode(Spring *p) { REQUIRE(p->s.mode == RUNNING); p->s.mode = IN_EVENT; p->is_lazy = false; return OK; } \
    int fmi##EnterContinuousTimeMode(Spring *p) { REQUIRE(p->s.mode == IN_EVENT); p->s.mode = RUNNING; return OK; }    \
    int fmi##SetTime(Spring *p, double time) { return set_time(p, time); }                                             \
    int fmi##SetContinuousStates(Spring *p, const double *x, size_t n) { return set_states(p, x, n); }                 \
    int fmi##GetContinuousStates(Spring *p, double *x, size_t n) { return get_vector(p, X, x, n); }                    \
    int fmi##GetEventIndicators(Spring *p, double *z, size_t n) { return get_vector(p, HEIGHT, z, n); }                \
    int fmi##GetFMU##state(Spring *p, State **s) { *s = malloc(sizeof **s); **s = p->s; return OK; }                   \
    int fmi##FreeFMU##state(Spring *p, State **s) { free(*s); return OK; }                                             \
    int fmi##SerializedFMU##state##Size(Spring *p, State *s, size_t *size) { *size = sizeof *s; return OK; }           \
    int fmi##SerializeFMU##state(Spring *p, const State *s, char *bytes, size_t n) { memcpy(bytes, s, n); return OK; } \
    int fmi##deserialise##FMU##state(Spring *p, const char *bytes, size_t n, State **s) {                              \
        *s = malloc(n);                                                                                                \
        memcpy(*s, bytes, n);                                                                                          \
        p->final_time = -INFINITY;                                                                                     \
        return OK;                                                                                                     \
    }                                                                                                                  \
    int fmi##SetFMU##state(Spring *p, const State *s) {                                                                \
        REQUIRE(!p->is_slave || s->r[TIME] >= p->final_time - 1e-12);                                                  \
        if (p->s.r[QUIRK] != FORGETS_NOTHING) p->s = *s;                                                               \
        return OK;                                                                                                     \
    }
