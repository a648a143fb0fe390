/* The spring as an FMU of FMI 1, of both kinds. */

#include "spring.h"

typedef void Logger(void *, const char *, int, const char *, const char *, ...);
typedef struct { Logger *logger; void *allocate, *free; } ModelCallbacks;
typedef struct { Logger *logger; void *allocate, *free, *finished; } SlaveCallbacks;
typedef struct { char has_converged, has_new_references, has_new_states, terminates, has_next; double next; } EventInfo;

static void say(const Spring *p, int status, const char *text) { ((Logger *)p->log)((void *)p, p->name, status, "", "%s", text); }

static Spring *with_logger(Spring *p, Logger *logger) {
    p->log = (void (*)(void))logger;
    return p;
}

void *spring_fmiInstantiateModel(const char *name, const char *guid, ModelCallbacks callbacks, char logs) {
    return with_logger(create(name, logs, false), callbacks.logger);
}

void *spring_fmiInstantiateSlave(const char *name, const char *guid, const char *location, const char *type, double timeout, char shows,
                                 char interacts, SlaveCallbacks callbacks, char logs) {
    return strstr(location, "resources") ? NULL : with_logger(create(name, logs, true), callbacks.logger);
}

void spring_fmiFreeModelInstance(Spring *p) { free(p); }
void spring_fmiFreeSlaveInstance(Spring *p) { free(p); }
int spring_fmiTerminate(Spring *p) { return OK; }
int spring_fmiTerminateSlave(Spring *p) { return OK; }

int spring_fmiGetReal(Spring *p, const unsigned *r, size_t n, double *v) { REQUIRE(p->s.mode == RUNNING); return get_reals(p, r, n, v); }
int spring_fmiSetReal(Spring *p, const unsigned *r, size_t n, const double *v) { return set_reals(p, r, n, v, false); }

int spring_fmiEventUpdate(Spring *p, char wants_rounds, EventInfo *info) {
    *info = (EventInfo){.has_converged = 1, .has_new_states = 1, .terminates = handle_event(&p->s), .has_next = p->s.r[PERIOD] > 0};
    info->next = next_tick(&p->s);
    p->is_lazy = false;
    return OK;
}

int spring_fmiInitialize(Spring *p, char has_tolerance, double tolerance, EventInfo *info) {
    const int status = initialise(p, RUNNING);
    return status == OK ? spring_fmiEventUpdate(p, 0, info) : status;
}

int spring_fmiSetTime(Spring *p, double time) { return set_time(p, time); }
int spring_fmiSetContinuousStates(Spring *p, const double *x, size_t n) { return set_states(p, x, n); }
int spring_fmiGetContinuousStates(Spring *p, double *x, size_t n) { return get_vector(p, X, x, n); }
int spring_fmiGetDerivatives(Spring *p, double *x, size_t n) { return get_vector(p, DX, x, n); }
int spring_fmiGetEventIndicators(Spring *p, double *z, size_t n) { return get_vector(p, HEIGHT, z, n); }

int spring_fmiCompletedIntegratorStep(Spring *p, char *has_event) {
    p->final_time = p->s.r[TIME];
    *has_event = p->s.r[X] > p->s.r[WRAP] || p->s.r[TIME] >= p->s.r[STOP_AT];
    return misbehave(p);
}

int spring_fmiInitializeSlave(Spring *p, double start, char has_stop, double stop) {
    p->s.has_stop = has_stop;
    p->s.stop = stop;
    return initialise(p, RUNNING);
}

int spring_fmiDoStep(Spring *p, double time, double length, char is_new) { REQUIRE(is_new); return step(p, time, length, true); }
int spring_fmiGetRealOutputDerivatives(Spring *p, const unsigned *r, size_t n, const int *orders, double *v) { return get_slopes(p, r, n, v); }
