/* Makes a co-simulation FMU of FMI 2 out of a model: a small stand-in for what a modelling tool exports. */

#include <stdlib.h>
#include <string.h>

#include "model.h"

enum { OK, WARNING, DISCARD, ERROR };

/* The longest step of its own solver, in seconds. */
static const double LONGEST = 2e-4;

typedef struct {
    double v[MOST];
    /* For a state its rate, and for an input the slope that was set. */
    double rates[MOST];
    int is_stale;
} Model;

static void refresh(Model *m) {
    if (m->is_stale) evaluate(m->v, m->rates);
    m->is_stale = 0;
}

/* Where `from` gets in h seconds at these rates. */
static Model moved(const Model *from, const double rates[MOST], double h) {
    Model to = *from;
    for (int i = 0; i < MOST; i++) to.v[i] += h * rates[i];
    evaluate(to.v, to.rates);
    return to;
}

int fmi2DoStep(Model *m, double time, double seconds, int is_final) {
    if (STATES == 0) return OK;
    const int count = 1 + (int)(seconds / LONGEST);
    const double h = seconds / count;
    refresh(m);
    for (int step = 0; step < count; step++) {
        /* The classical Runge-Kutta method. */
        const Model a = moved(m, m->rates, h / 2), b = moved(m, a.rates, h / 2), c = moved(m, b.rates, h);
        double mean[MOST];
        for (int i = 0; i < MOST; i++) mean[i] = (m->rates[i] + 2 * a.rates[i] + 2 * b.rates[i] + c.rates[i]) / 6;
        *m = moved(m, mean, h);
    }
    return OK;
}

int fmi2GetReal(Model *m, const unsigned *references, size_t count, double *values) {
    refresh(m);
    for (size_t i = 0; i < count; i++) {
        if (references[i] >= MOST) return ERROR;
        values[i] = m->v[references[i]];
    }
    return OK;
}

int fmi2SetReal(Model *m, const unsigned *references, size_t count, const double *values) {
    for (size_t i = 0; i < count; i++) {
        if (references[i] >= MOST) return ERROR;
        m->v[references[i]] = values[i];
    }
    m->is_stale = 1;
    return OK;
}

int fmi2SetRealInputDerivatives(Model *m, const unsigned *references, size_t count, const int *orders, const double *values) {
    for (size_t i = 0; i < count; i++) {
        if (references[i] >= MOST || orders[i] != 1) return ERROR;
        m->rates[references[i]] = values[i];
    }
    return OK;
}

int fmi2GetRealOutputDerivatives(Model *m, const unsigned *references, size_t count, const int *orders, double *values) {
    const double h = 1e-6;
    refresh(m);
    const Model before = moved(m, m->rates, -h), after = moved(m, m->rates, h);
    for (size_t i = 0; i < count; i++) {
        if (references[i] >= MOST || orders[i] != 1) return ERROR;
        values[i] = (after.v[references[i]] - before.v[references[i]]) / (2 * h);
    }
    return OK;
}

void *fmi2Instantiate(const char *name, int type, const char *guid, const char *resources, const void *callbacks, int shows, int logs) {
    Model *m = calloc(1, sizeof *m);
    if (!m) return NULL;
    memcpy(m->v, START, sizeof m->v);
    m->is_stale = 1;
    return m;
}

int fmi2GetFMUstate(const Model *m, Model **state) {
    if (!*state) *state = malloc(sizeof *m);
    if (!*state) return ERROR;
    **state = *m;
    return OK;
}

int fmi2SetFMUstate(Model *m, const Model *state) {
    *m = *state;
    return OK;
}

int fmi2FreeFMUstate(Model *m, Model **state) {
    free(*state);
    *state = NULL;
    return OK;
}

void fmi2FreeInstance(Model *m) { free(m); }
const char *fmi2GetVersion(void) { return "2.0"; }
const char *fmi2GetTypesPlatform(void) { return "default"; }

/* The rest have nothing to do for such a model, or are for what it does not have. Other importers look for them all. */
#define RETURNS(status, name) int fmi2##name(Model *m, ...) { return status; }
RETURNS(OK, SetDebugLogging) RETURNS(OK, EnterInitializationMode) RETURNS(OK, ExitInitializationMode) RETURNS(OK, Terminate)
RETURNS(ERROR, GetInteger) RETURNS(ERROR, GetBoolean) RETURNS(ERROR, GetString) RETURNS(ERROR, GetDirectionalDerivative)
RETURNS(ERROR, SetInteger) RETURNS(ERROR, SetBoolean) RETURNS(ERROR, SetString) RETURNS(ERROR, Reset) RETURNS(ERROR, CancelStep)
RETURNS(ERROR, SerializedFMUstateSize) RETURNS(ERROR, SerializeFMUstate) RETURNS(ERROR, DeSerializeFMUstate)
RETURNS(DISCARD, GetStatus) RETURNS(DISCARD, GetRealStatus) RETURNS(DISCARD, GetIntegerStatus)
RETURNS(DISCARD, GetBooleanStatus) RETURNS(DISCARD, GetStringStatus) RETURNS(OK, SetupExperiment)
