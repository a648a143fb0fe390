/* The spring as an FMU of FMI 3, with clocks.
 *
 * `sample` ticks by its interval, and copies `probed` to `held`. `half` ticks at every second one of those.
 * `trigger` is ticked from outside, and `alarm` 0.25 s after that. Each of those two has a count. */

#include "spring.h"

enum { SAMPLE = 100, HALF, TRIGGER, ALARM, PROBED, HELD, TRIGGERS, ALARMS };
enum { UNCHANGED = 1, CHANGED };

/* For a clock whether it is ticking, and else the variable's value. */
#define AT(reference) p->s.clock[(reference) - SAMPLE]
/* The count of samples, and whether the alarm has been set, have no variables. */
#define SAMPLES p->s.r[DIRECTIONS]
#define IS_ARMED p->s.r[QUIRK_AT]

typedef void Logger(void *, int, const char *, const char *);

static void say(const Spring *p, int status, const char *text) { ((Logger *)p->log)(p->environment, status, "", text); }

static Spring *with_logger(Spring *p, void *environment, Logger *log) {
    p->log = (void (*)(void))log;
    p->environment = environment;
    return p;
}

void *fmi3InstantiateModelExchange(const char *name, const char *token, const char *resources, bool shows, bool logs, void *environment, Logger *log) {
    return with_logger(create(name, logs, false), environment, log);
}

void *fmi3InstantiateCoSimulation(const char *name, const char *token, const char *resources, bool shows, bool logs, bool events, bool early,
                                  const unsigned *visited, size_t count, void *environment, Logger *log, void *visit) {
    return with_logger(create(name, logs, true), environment, log);
}

COMMON(fmi3, State, Deserialize)

int fmi3EnterInitializationMode(Spring *p, bool has_tolerance, double tolerance, double start, bool has_stop, double stop) {
    p->s.mode = INITIALISING;
    p->s.has_stop = has_stop;
    p->s.stop = stop;
    return set_time(p, start);
}

int fmi3ExitInitializationMode(Spring *p) { return initialise(p, IN_EVENT); }
int fmi3EnterStepMode(Spring *p) { return fmi3EnterContinuousTimeMode(p); }
int fmi3GetContinuousStateDerivatives(Spring *p, double *x, size_t n) { return get_vector(p, DX, x, n); }

int fmi3GetFloat64(Spring *p, const unsigned *r, size_t n, double *v, size_t size) {
    if (*r < SAMPLE) return get_reals(p, r, n, v);
    REQUIRE(n == 1 && AT(*r == HELD ? SAMPLE : *r == TRIGGERS ? TRIGGER : ALARM));
    *v = *r == HELD ? AT(PROBED) : AT(*r);
    return OK;
}

int fmi3SetFloat64(Spring *p, const unsigned *r, size_t n, const double *v, size_t size) {
    if (*r < SAMPLE) return set_reals(p, r, n, v, true);
    REQUIRE(n == 1 && *r == PROBED && AT(SAMPLE));
    AT(PROBED) = *v;
    return OK;
}

int fmi3SetClock(Spring *p, const unsigned *r, size_t n, const bool *ticks) {
    REQUIRE(p->s.mode == IN_EVENT && n == 1 && *ticks && *r != HALF && !AT(*r));
    AT(*r) = 1;
    if (*r == SAMPLE) AT(HALF) = fmod(++SAMPLES, 2) == 0;
    if (*r == TRIGGER) IS_ARMED = ++AT(TRIGGERS);
    if (*r == ALARM) AT(ALARMS)++;
    return OK;
}

int fmi3GetClock(Spring *p, const unsigned *r, size_t n, bool *ticks) {
    REQUIRE(p->s.mode == IN_EVENT && n == 1 && *r == HALF);
    *ticks = AT(HALF);
    AT(HALF) = 0;
    return OK;
}

int fmi3GetIntervalDecimal(Spring *p, const unsigned *r, size_t n, double *interval, int *qualifier) {
    REQUIRE(p->s.mode != RUNNING && n == 1 && *r == ALARM);
    *interval = 0.25;
    *qualifier = IS_ARMED ? CHANGED : UNCHANGED;
    IS_ARMED = 0;
    return OK;
}

int fmi3UpdateDiscreteStates(Spring *p, bool *again, bool *terminates, bool *nominals, bool *states, bool *has_next, double *next) {
    REQUIRE(p->s.mode == IN_EVENT);
    AT(SAMPLE) = AT(TRIGGER) = AT(ALARM) = 0;
    *terminates = handle_event(&p->s);
    *again = *nominals = false;
    *states = true;
    *has_next = p->s.r[PERIOD] > 0;
    *next = next_tick(&p->s);
    return OK;
}

int fmi3CompletedIntegratorStep(Spring *p, bool is_final, bool *has_event, bool *terminates) {
    if (is_final) p->final_time = p->s.r[TIME];
    *has_event = p->s.r[X] > p->s.r[WRAP];
    *terminates = p->s.r[TIME] >= p->s.r[STOP_AT];
    return misbehave(p);
}

int fmi3DoStep(Spring *p, double time, double length, bool is_final, bool *has_event, bool *terminates, bool *is_early, double *reached) {
    return step(p, time, length, is_final);
}

int fmi3GetOutputDerivatives(Spring *p, const unsigned *r, size_t n, const int *orders, double *v, size_t size) { return get_slopes(p, r, n, v); }
