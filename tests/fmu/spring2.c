/* The spring as an FMU of FMI 2. */

#include "spring.h"

typedef void Logger(void *, const char *, int, const char *, const char *, ...);
typedef struct { Logger *logger; void *allocate, *free, *finished, *environment; } Callbacks;
typedef struct { int again, terminates, has_new_nominals, has_new_states, has_next; double next; } EventInfo;

static void say(const Spring *p, int status, const char *text) { ((Logger *)p->log)(p->environment, p->name, status, "", "%s", text); }

void *fmi2Instantiate(const char *name, int is_slave, const char *guid, const char *uri, const Callbacks *callbacks, int shows, int logs) {
    Spring *p = create(name, logs, is_slave);
    p->log = (void (*)(void))callbacks->logger;
    p->environment = callbacks->environment;
    return p;
}

COMMON(fmi2, state, DeSerialize)

int fmi2SetupExperiment(Spring *p, int has_tolerance, double tolerance, double start, int has_stop, double stop) {
    p->s.has_stop = has_stop;
    p->s.stop = stop;
    return set_time(p, start);
}

int fmi2EnterInitializationMode(Spring *p) { p->s.mode = INITIALISING; return OK; }
int fmi2ExitInitializationMode(Spring *p) { return initialise(p, p->is_slave ? RUNNING : IN_EVENT); }
int fmi2GetReal(Spring *p, const unsigned *r, size_t n, double *v) { return get_reals(p, r, n, v); }
int fmi2SetReal(Spring *p, const unsigned *r, size_t n, const double *v) { return set_reals(p, r, n, v, !p->is_slave); }
int fmi2GetDerivatives(Spring *p, double *x, size_t n) { return get_vector(p, DX, x, n); }

int fmi2NewDiscreteStates(Spring *p, EventInfo *info) {
    REQUIRE(p->s.mode == IN_EVENT);
    *info = (EventInfo){.terminates = handle_event(&p->s), .has_new_states = 1, .has_next = p->s.r[PERIOD] > 0};
    info->next = next_tick(&p->s);
    return OK;
}

int fmi2CompletedIntegratorStep(Spring *p, int is_final, int *has_event, int *terminates) {
    if (is_final) p->final_time = p->s.r[TIME];
    *has_event = p->s.r[X] > p->s.r[WRAP];
    *terminates = p->s.r[TIME] >= p->s.r[STOP_AT];
    return misbehave(p);
}

int fmi2GetDirectionalDerivative(Spring *p, const unsigned *unknowns, size_t n, const unsigned *knowns, size_t m, const double *seed, double *v) {
    REQUIRE(n == 2 && m == 1 && unknowns[0] == DX && unknowns[1] == DV);
    v[0] = *knowns == V ? *seed : 0;
    v[1] = *knowns == X ? -p->s.r[K] * *seed : 0;
    p->s.r[DIRECTIONS]++;
    return OK;
}

int fmi2DoStep(Spring *p, double time, double length, int is_final) { return step(p, time, length, is_final); }
int fmi2GetRealOutputDerivatives(Spring *p, const unsigned *r, size_t n, const int *orders, double *v) { return get_slopes(p, r, n, v); }
