/* The probe as an FMU of FMI 3. It has two events, which both put `x` back to zero: reaching `limit`, and each `period`. */

#include "probe.h"

typedef void Logger(void *, int, const char *, const char *);
typedef void Visitor(void *, double, bool, bool, bool, bool, bool *, double *);

/* A step that is visited has this many pieces. */
enum { PIECES = 8 };

static void say(const Probe *p, int status, const char *category, const char *text, double number) {
    char message[256];
    snprintf(message, sizeof message, "%s %g", text, number);
    ((Logger *)p->log)(p->environment, status, category, message);
}

void *fmi3InstantiateCoSimulation(const char *name, const char *token, const char *resources, bool shows, bool logs, bool events,
                                  bool early, const uint32_t *visited, size_t count, void *environment, Logger *log, Visitor *visit) {
    if (strcmp(token, events && strstr(name, "shy") ? "" : "{probe}")) return NULL;
    Probe *p = create(name, resources ? resources : "", logs);
    p->log = (void (*)(void))log;
    p->visit = (void (*)(void))visit;
    p->environment = environment;
    p->has_event_mode = events;
    p->may_return_early = early;
    return p;
}

void fmi3FreeInstance(Probe *p) { destroy(p); }

int fmi3EnterInitializationMode(Probe *p, bool has_tolerance, double tolerance, double start, bool has_stop, double stop) {
    ENTER(INSTANTIATED, has_tolerance ? tolerance : has_stop ? stop : 0);
    p->s.real[TIME] = start;
    p->s.mode = INITIALISING;
    return OK;
}

int fmi3EnterConfigurationMode(Probe *p) { ENTER(INSTANTIATED, 0); p->s.mode = CONFIGURING; return OK; }
int fmi3ExitConfigurationMode(Probe *p) { ENTER(CONFIGURING, 0); p->s.mode = INSTANTIATED; return OK; }
int fmi3ExitInitializationMode(Probe *p) { ENTER(INITIALISING, 0); end_initialisation(p); return OK; }
int fmi3EnterEventMode(Probe *p) { ENTER(p->has_event_mode ? STEPPING : 0, 0); p->s.mode = IN_EVENT; return OK; }
int fmi3EnterStepMode(Probe *p) { ENTER(IN_EVENT, 0); p->s.mode = STEPPING; p->s.is_set = false; return OK; }
int fmi3Terminate(Probe *p) { ENTER(STEPPING | IN_EVENT, 0); p->s.mode = TERMINATED; return OK; }

static size_t elements(const Probe *p, const uint32_t *references, size_t count) {
    size_t sum = 0;
    for (size_t i = 0; i < count; i++) sum += references[i] == VECTOR || references[i] == DOUBLED ? p->s.length : 1;
    return sum;
}

int fmi3GetFloat64(Probe *p, const uint32_t *r, size_t n, double *v, size_t size) {
    ENTER(RUNNING | VISITING, n);
    return size == elements(p, r, n) ? get_reals(p, r, n, v) : refuse(p, "it has no room for", size);
}

int fmi3SetFloat64(Probe *p, const uint32_t *r, size_t n, const double *v, size_t size) {
    ENTER(INSTANTIATED | RUNNING | VISITING, n);
    return size == elements(p, r, n) ? set_reals(p, r, n, v) : refuse(p, "it has no room for", size);
}

#define BOTH(name, type, number)                                                        \
    int fmi3Get##name(Probe *p, const uint32_t *r, size_t n, type *v, size_t size) {       \
        ENTER(RUNNING, n);                                                                 \
        return get_echo(p, number, r, n, v, sizeof *v);                                    \
    }                                                                                      \
    int fmi3Set##name(Probe *p, const uint32_t *r, size_t n, const type *v, size_t size) { \
        ENTER(RUNNING, n);                                                                 \
        return set_echo(p, number, r, n, v, sizeof *v);                                    \
    }

BOTH(Boolean, bool, 1)
BOTH(Int32, int32_t, 2)
BOTH(Float32, float, 3)
BOTH(Int8, int8_t, 4)
BOTH(UInt8, uint8_t, 5)
BOTH(UInt16, uint16_t, 6)
BOTH(UInt32, uint32_t, 7)
BOTH(Int64, int64_t, 8)

int fmi3GetUInt64(Probe *p, const uint32_t *r, size_t n, uint64_t *v, size_t size) {
    ENTER(RUNNING, n);
    const size_t first = *r == LENGTH;
    *v = p->s.length;
    return get_echo(p, 9, r + first, n - first, v + first, sizeof *v);
}

int fmi3SetUInt64(Probe *p, const uint32_t *r, size_t n, const uint64_t *v, size_t size) {
    ENTER(*r == LENGTH ? CONFIGURING : RUNNING, n);
    if (*r != LENGTH) return set_echo(p, 9, r, n, v, sizeof *v);
    if (*v > 8) return refuse(p, "it has no room for", *v);
    p->s.length = *v;
    return OK;
}

int fmi3GetInt16(Probe *p, const uint32_t *r, size_t n, int16_t *v, size_t size) {
    ENTER(RUNNING, n);
    if (n != 1 || *r != SWAPPED || size != 2) return refuse(p, "there is no pair at", *r);
    v[0] = p->s.pair[1];
    v[1] = p->s.pair[0];
    return OK;
}

int fmi3SetInt16(Probe *p, const uint32_t *r, size_t n, const int16_t *v, size_t size) {
    ENTER(RUNNING, n);
    if (n != 1 || *r != PAIR || size != 2) return refuse(p, "there is no pair at", *r);
    memcpy(p->s.pair, v, sizeof p->s.pair);
    return OK;
}

int fmi3GetString(Probe *p, const uint32_t *r, size_t n, const char **v, size_t size) { ENTER(RUNNING, n); return get_strings(p, r, n, v); }
int fmi3SetString(Probe *p, const uint32_t *r, size_t n, const char *const *v, size_t size) { ENTER(RUNNING, n); return set_echo(p, 0, r, n, *v, strlen(*v) + 1); }

int fmi3GetBinary(Probe *p, const uint32_t *r, size_t n, size_t *sizes, const unsigned char **v, size_t size) {
    ENTER(RUNNING, n);
    *sizes = p->s.binary_size;
    *v = p->s.echo[10];
    return OK;
}

int fmi3SetBinary(Probe *p, const uint32_t *r, size_t n, const size_t *sizes, const unsigned char *const *v, size_t size) {
    ENTER(RUNNING, n);
    p->s.binary_size = *sizes;
    return set_echo(p, 10, r, n, *v, *sizes);
}

int fmi3GetOutputDerivatives(Probe *p, const uint32_t *r, size_t n, const int32_t *orders, double *v, size_t size) {
    ENTER(STEPPING, n);
    for (size_t i = 0; i < n; i++) v[i] = r[i] == X && orders[i] == 1 ? p->s.real[U] : 0;
    return OK;
}

static bool is_ticking(const State *s) { return s->real[PERIOD] > 0 && s->real[TIME] >= s->next_tick - 1e-12; }

/* An event takes two rounds: the first empties `x`, and the second counts. */
int fmi3UpdateDiscreteStates(Probe *p, bool *again, bool *terminates, bool *nominals, bool *states, bool *has_next, double *next) {
    ENTER(IN_EVENT, 0);
    State *s = &p->s;
    s->real[EVENTS] += s->has_emptied;
    s->has_emptied = *again = s->real[X] >= s->real[LIMIT] || is_ticking(s);
    if (*again) s->real[X] = 0;
    if (is_ticking(s)) s->next_tick += s->real[PERIOD];
    *terminates = *nominals = *states = false;
    *has_next = s->real[PERIOD] > 0;
    *next = s->next_tick;
    return OK;
}

/* The importer sets `u` for this time, and may get the outputs if they are final. */
static double visit(Probe *p, double time, bool is_final) {
    bool wants_return = true;
    double when = 0;
    p->s.mode = VISITING;
    ((Visitor *)p->visit)(p->environment, time, true, is_final, is_final, false, &wants_return, &when);
    p->s.mode = wants_return ? 0 : STEPPING;
    return p->s.real[U];
}

int fmi3DoStep(Probe *p, double time, double seconds, bool is_final, bool *has_event, bool *terminates, bool *is_early, double *reached) {
    ENTER(STEPPING, seconds);
    const int status = begin_step(p, time, seconds);
    if (status != OK) return status;
    double *real = p->s.real;
    const double to_limit = real[U] > 0 ? (real[LIMIT] - real[X]) / real[U] : INFINITY;
    *terminates = time + seconds >= real[STOP_AT];
    *is_early = p->may_return_early && to_limit < seconds;
    const double h = *is_early ? to_limit : *terminates ? real[STOP_AT] - time : seconds;
    for (int i = 0; i < PIECES && p->visit; i++) {
        /* Simpson's rule. */
        const double piece = h / PIECES, first = real[U], middle = visit(p, time + (i + 0.5) * piece, false);
        real[X] += piece * (first + 4 * middle + visit(p, time + (i + 1) * piece, false)) / 6;
        visit(p, time + (i + 1) * piece, true);
    }
    if (!p->visit) real[X] = *is_early ? real[LIMIT] : real[X] + h * real[U];
    *has_event = p->has_event_mode && real[X] >= real[LIMIT];
    *reached = real[TIME] = time + h;
    return OK;
}

STATES(fmi3GetFMUState, fmi3SetFMUState, fmi3FreeFMUState, fmi3SerializedFMUStateSize, fmi3SerializeFMUState, fmi3DeserializeFMUState)
