/* The probe as an FMU of FMI 2. */

#include "probe.h"

typedef void Logger(void *, const char *, int, const char *, const char *, ...);

typedef struct {
    Logger *logger;
    void *allocate, *free, *finished, *environment;
} Callbacks;

static void say(const Probe *p, int status, const char *category, const char *text, double number) {
    ((Logger *)p->log)(p->environment, p->name, status, category, "%s %g", text, number);
}

void *fmi2Instantiate(const char *name, int type, const char *guid, const char *uri, const Callbacks *callbacks, int shows, int logs) {
    if (type != 1 || strcmp(guid, "{probe}") || strncmp(uri, "file:///", 8) || strchr(uri, ' ')) {
        callbacks->logger(callbacks->environment, name, ERROR, "logStatusError", "it is not %s", guid);
        return NULL;
    }
    char folder[2048] = "", *end = folder;
    for (uri += 7; *uri; uri++) {
        unsigned byte = (unsigned char)*uri;
        if (*uri == '%' && sscanf(uri + 1, "%2x", &byte) == 1) uri += 2;
        *end++ = (char)byte;
    }
    *end = '/';
    Probe *p = create(name, folder, logs);
    p->log = (void (*)(void))callbacks->logger;
    p->environment = callbacks->environment;
    return p;
}

void fmi2FreeInstance(Probe *p) { destroy(p); }

int fmi2SetupExperiment(Probe *p, int has_tolerance, double tolerance, double start, int has_stop, double stop) {
    ENTER(INSTANTIATED, has_tolerance ? tolerance : has_stop ? stop : 0);
    p->s.real[TIME] = start;
    return OK;
}

int fmi2EnterInitializationMode(Probe *p) { ENTER(INSTANTIATED, 0); p->s.mode = INITIALISING; return OK; }
int fmi2ExitInitializationMode(Probe *p) { ENTER(INITIALISING, 0); end_initialisation(p); return OK; }
int fmi2Terminate(Probe *p) { ENTER(STEPPING, 0); p->s.mode = TERMINATED; return OK; }

int fmi2GetReal(Probe *p, const uint32_t *r, size_t n, double *v) { ENTER(RUNNING, n); return get_reals(p, r, n, v); }
int fmi2SetReal(Probe *p, const uint32_t *r, size_t n, const double *v) { ENTER(INSTANTIATED | RUNNING, n); return set_reals(p, r, n, v); }
int fmi2GetBoolean(Probe *p, const uint32_t *r, size_t n, int *v) { ENTER(RUNNING, n); return get_echo(p, 1, r, n, v, sizeof *v); }
int fmi2SetBoolean(Probe *p, const uint32_t *r, size_t n, const int *v) { ENTER(RUNNING, n); return set_echo(p, 1, r, n, v, sizeof *v); }
int fmi2GetInteger(Probe *p, const uint32_t *r, size_t n, int *v) { ENTER(RUNNING, n); return get_echo(p, 2, r, n, v, sizeof *v); }
int fmi2SetInteger(Probe *p, const uint32_t *r, size_t n, const int *v) { ENTER(RUNNING, n); return set_echo(p, 2, r, n, v, sizeof *v); }
int fmi2GetString(Probe *p, const uint32_t *r, size_t n, const char **v) { ENTER(RUNNING, n); return get_strings(p, r, n, v); }
int fmi2SetString(Probe *p, const uint32_t *r, size_t n, const char *const *v) { ENTER(RUNNING, n); return set_echo(p, 0, r, n, *v, strlen(*v) + 1); }

int fmi2SetRealInputDerivatives(Probe *p, const uint32_t *r, size_t n, const int *orders, const double *v) {
    ENTER(RUNNING, n);
    if (n != 1 || *r != U || *orders != 1) return refuse(p, "there is no such derivative of", *r);
    p->s.slope = *v;
    return OK;
}

int fmi2GetRealOutputDerivatives(Probe *p, const uint32_t *r, size_t n, const int *orders, double *v) {
    ENTER(STEPPING, n);
    for (size_t i = 0; i < n; i++) {
        const double of_x[] = {p->s.real[U], p->s.slope}, of_y[] = {p->s.real[GAIN] * p->s.slope, 0};
        if (orders[i] < 1 || orders[i] > 2) return refuse(p, "there is no derivative of the order", orders[i]);
        v[i] = r[i] == X ? of_x[orders[i] - 1] : r[i] == Y ? of_y[orders[i] - 1] : 0;
    }
    return OK;
}

int fmi2DoStep(Probe *p, double time, double seconds, int is_final) {
    ENTER(STEPPING, seconds);
    const int status = begin_step(p, time, seconds);
    if (status != OK) return status;
    double *real = p->s.real;
    const bool stops = time + seconds >= real[STOP_AT];
    const double h = stops ? real[STOP_AT] - time : seconds;
    real[X] += h * (real[U] + h * p->s.slope / 2);
    real[U] += h * p->s.slope;
    real[TIME] = stops ? real[STOP_AT] : time + h;
    return stops ? DISCARD : OK;
}

int fmi2GetBooleanStatus(const Probe *p, int kind, int *value) {
    *value = p->s.real[TIME] >= p->s.real[STOP_AT];
    return kind == 3 ? OK : DISCARD;
}

int fmi2GetRealStatus(const Probe *p, int kind, double *value) {
    *value = p->s.real[TIME];
    return kind == 2 ? OK : DISCARD;
}

STATES(fmi2GetFMUstate, fmi2SetFMUstate, fmi2FreeFMUstate, fmi2SerializedFMUstateSize, fmi2SerializeFMUstate, fmi2DeSerializeFMUstate)
