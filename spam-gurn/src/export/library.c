/* The library of an exported FMU, for FMI 2 and 3. Each instance is a process of the command in the FMU's resources, and each call
 * is a request to that: see server.rs. The standards' types are written as what they are in C. */

#define _POSIX_C_SOURCE 200809L

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef MSG_NOSIGNAL
#define MSG_NOSIGNAL 0
#endif

extern char **environ;

enum { OK, WARNING, DISCARD, ERROR };
enum { CO_SIMULATION = 1, LAST_SUCCESSFUL_TIME = 2, TERMINATED = 3 };
enum { GET = 'g', SET = 's', START_AT = 't', END_INITIALISATION = 'i', STEP = 'd', RESET = 'r', SAVE = 'w', RESTORE = 'l' };

typedef void Logger2(void *environment, const char *name, int status, const char *category, const char *format, ...);
typedef void Logger3(void *environment, int status, const char *category, const char *message);
typedef struct { Logger2 *logger; void *allocate, *release, *step_finished, *environment; } Callbacks2;

/* Bytes with a zero after them. A saved state is one too. */
typedef struct { size_t size; char bytes[]; } Data;

typedef struct {
    int socket;
    pid_t process;
    Logger2 *logger2;
    Logger3 *logger3;
    void *environment;
    Data *name, *reply;
    /* Of the last step. */
    struct { double time, has_ended; } reached;
} Instance;

static Data *data_of(const void *bytes, size_t size) {
    Data *data = calloc(1, sizeof *data + size + 1);
    if (data) data->size = size;
    if (data && bytes) memcpy(data->bytes, bytes, size);
    return data;
}

static int report(const Instance *p, int status, const char *message) {
    const char *category = status == WARNING ? "logStatusWarning" : "logStatusError";
    if (p && p->logger2) p->logger2(p->environment, p->name ? p->name->bytes : "", status, category, "%s", message);
    if (p && p->logger3) p->logger3(p->environment, status, category, message);
    return status;
}

static bool transfer(const Instance *p, bool sends, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        char *rest = (char *)bytes + done;
        const ssize_t count = sends ? send(p->socket, rest, size - done, MSG_NOSIGNAL) : recv(p->socket, rest, size - done, 0);
        if (count == 0 || (count < 0 && errno != EINTR)) return false;
        if (count > 0) done += (size_t)count;
    }
    return true;
}

static Data *receive(const Instance *p, size_t size) {
    Data *data = data_of(NULL, size);
    if (data && transfer(p, false, data->bytes, size)) return data;
    free(data);
    return NULL;
}

static int await_reply(Instance *p) {
    uint64_t header[3];
    free(p->reply);
    p->reply = transfer(p, false, header, sizeof header) ? receive(p, header[1]) : NULL;
    Data *message = p->reply ? receive(p, header[2]) : NULL;
    if (!message) return report(p, ERROR, "the FMU's process has ended");
    if (message->size > 0) report(p, (int)header[0], message->bytes);
    free(message);
    return (int)header[0];
}

static int request(Instance *p, char operation, char type, const uint32_t *references, size_t count, const void *data, size_t size) {
    const uint64_t header[] = {(uint64_t)operation, (uint64_t)type, count, size};
    if (!p) return ERROR;
    /* If this fails, so does the reply. */
    if (transfer(p, true, header, sizeof header) && transfer(p, true, references, count * sizeof *references)) transfer(p, true, data, size);
    return await_reply(p);
}

static int command(Instance *p, char operation, const void *data, size_t size) { return request(p, operation, 0, NULL, 0, data, size); }

static void release(Instance *p) {
    if (!p) return;
    if (p->socket >= 0) shutdown(p->socket, SHUT_RDWR), close(p->socket);
    while (p->process > 0 && waitpid(p->process, NULL, 0) < 0 && errno == EINTR) {}
    free(p->name), free(p->reply), free(p);
}

/* Gives an error number. The process gets a group of its own, so that Ctrl-C is left to the importer. */
static int spawn(Instance *p, const char *resources) {
    char program[4096];
    int ends[2];
    if (snprintf(program, sizeof program, "%s/spam", resources) >= (int)sizeof program) return ENAMETOOLONG;
    /* Importers unpack it with no regard for its permissions. */
    if (access(program, X_OK) != 0) chmod(program, S_IRWXU);
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) return errno;
    for (int end = 0; end < 2; end++) fcntl(ends[end], F_SETFD, FD_CLOEXEC);
    p->socket = ends[0];

    char *arguments[] = {program, "serve-fmu", (char *)resources, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions), posix_spawnattr_init(&attributes);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    const int error = posix_spawn(&p->process, program, &actions, &attributes, arguments, environ);
    posix_spawn_file_actions_destroy(&actions), posix_spawnattr_destroy(&attributes), close(ends[1]);
    if (error) p->process = 0;
    return error;
}

static Instance *instantiate(Instance like, const char *name, const char *resources) {
    Instance *p = malloc(sizeof *p);
    if (!p) return NULL;
    *p = like;
    p->socket = -1;
    p->name = data_of(name, name ? strlen(name) : 0);
    const int error = resources ? spawn(p, resources) : ENOENT;
    char message[300];
    snprintf(message, sizeof message, "the command in the FMU's resources cannot be started: %s", strerror(error));
    if ((error ? report(p, ERROR, message) : await_reply(p)) != ERROR) return p;
    release(p);
    return NULL;
}

static int get(Instance *p, char type, const uint32_t *references, size_t count, void *values, size_t each) {
    const int status = request(p, GET, type, references, count, NULL, 0);
    if (status != ERROR && count > 0) memcpy(values, p->reply->bytes, count * each);
    return status;
}

/* They last until the next call. */
static int get_strings(Instance *p, const uint32_t *references, size_t count, const char **values) {
    const int status = request(p, GET, 's', references, count, NULL, 0);
    for (size_t i = 0; status != ERROR && i < count; i++) values[i] = i == 0 ? p->reply->bytes : strchr(values[i - 1], 0) + 1;
    return status;
}

static int set_strings(Instance *p, const uint32_t *references, size_t count, const char *const *values) {
    int status = OK;
    for (size_t i = 0; status != ERROR && i < count; i++) status = request(p, SET, 's', references + i, 1, values[i], strlen(values[i]) + 1);
    return status;
}

static int step(Instance *p, double time, double length) {
    const double asked[] = {time, length};
    const int status = command(p, STEP, asked, sizeof asked);
    if (status != ERROR) memcpy(&p->reached, p->reply->bytes, sizeof p->reached);
    return status;
}

static int replace(Data **state, const void *bytes, size_t size) {
    free(*state);
    *state = data_of(bytes, size);
    return *state ? OK : ERROR;
}

#define REFUSED(name) int name(const Instance *p) { return report(p, ERROR, #name " is not supported"); }

#define VALUES(fmi, name, c_type, type)                                                                                         \
    int fmi##Get##name(Instance *p, const uint32_t *r, size_t n, c_type *values) { return get(p, type, r, n, values, sizeof *values); } \
    int fmi##Set##name(Instance *p, const uint32_t *r, size_t n, const c_type *values) { return request(p, SET, type, r, n, values, n * sizeof *values); }

/* No variable is an array, so the count of values that FMI 3 passes last says nothing new. */
#define COMMON(fmi, state, deserialise)                                                                                         \
    void fmi##FreeInstance(Instance *p) { release(p); }                                                                         \
    int fmi##SetDebugLogging(Instance *p) { return OK; }                                                                        \
    int fmi##ExitInitializationMode(Instance *p) { return command(p, END_INITIALISATION, NULL, 0); }                            \
    int fmi##Terminate(Instance *p) { return OK; }                                                                              \
    int fmi##Reset(Instance *p) { return command(p, RESET, NULL, 0); }                                                          \
    int fmi##GetString(Instance *p, const uint32_t *r, size_t n, const char **values) { return get_strings(p, r, n, values); }  \
    int fmi##SetString(Instance *p, const uint32_t *r, size_t n, const char *const *values) { return set_strings(p, r, n, values); } \
    int fmi##Get##state(Instance *p, Data **s) { return command(p, SAVE, NULL, 0) == ERROR ? ERROR : replace(s, p->reply->bytes, p->reply->size); } \
    int fmi##Set##state(Instance *p, const Data *s) { return s ? command(p, RESTORE, s->bytes, s->size) : ERROR; }              \
    int fmi##Free##state(Instance *p, Data **s) { if (s) free(*s), *s = NULL; return OK; }                                      \
    int fmi##Serialized##state##Size(Instance *p, const Data *s, size_t *size) { return s ? *size = s->size, OK : ERROR; }      \
    int fmi##Serialize##state(Instance *p, const Data *s, char *bytes, size_t size) { return s && size >= s->size ? memcpy(bytes, s->bytes, s->size), OK : ERROR; } \
    int fmi##deserialise##state(Instance *p, const char *bytes, size_t size, Data **s) { return (*s = data_of(bytes, size)) ? OK : ERROR; } \
    REFUSED(fmi##GetDirectionalDerivative)

COMMON(fmi2, FMUstate, DeSerialize)
VALUES(fmi2, Real, double, 'd')
VALUES(fmi2, Integer, int, 'i')
VALUES(fmi2, Boolean, int, 'B')

const char *fmi2GetVersion(void) { return "2.0"; }
const char *fmi2GetTypesPlatform(void) { return "default"; }

/* The resources come as a URI, like file:///a%20folder or file:/folder. */
Instance *fmi2Instantiate(const char *name, int type, const char *guid, const char *uri, const Callbacks2 *callbacks) {
    char path[4096] = "";
    const char *rest = !uri ? "" : strncmp(uri, "file://", 7) == 0 ? strchr(uri + 7, '/') : strncmp(uri, "file:", 5) == 0 ? uri + 5 : uri;
    for (size_t length = 0; rest && *rest && length + 1 < sizeof path; length++) {
        unsigned code = (unsigned char)*rest++;
        if (code == '%' && strspn(rest, "0123456789abcdefABCDEF") >= 2 && sscanf(rest, "%2x", &code) == 1) rest += 2;
        path[length] = (char)code;
    }
    const Instance like = {.logger2 = callbacks ? callbacks->logger : NULL, .environment = callbacks ? callbacks->environment : NULL};
    return type == CO_SIMULATION ? instantiate(like, name, *path ? path : NULL) : NULL;
}

int fmi2SetupExperiment(Instance *p, int has_tolerance, double tolerance, double start) { return command(p, START_AT, &start, sizeof start); }
int fmi2EnterInitializationMode(Instance *p) { return OK; }

int fmi2DoStep(Instance *p, double time, double length) {
    const int status = step(p, time, length);
    return status != ERROR && p->reached.has_ended ? DISCARD : status;
}

int fmi2GetRealStatus(const Instance *p, int kind, double *value) { return kind == LAST_SUCCESSFUL_TIME ? *value = p->reached.time, OK : DISCARD; }
int fmi2GetBooleanStatus(const Instance *p, int kind, int *value) { return kind == TERMINATED ? *value = p->reached.has_ended != 0, OK : DISCARD; }
REFUSED(fmi2GetStatus) REFUSED(fmi2GetIntegerStatus) REFUSED(fmi2GetStringStatus) REFUSED(fmi2CancelStep)
REFUSED(fmi2SetRealInputDerivatives) REFUSED(fmi2GetRealOutputDerivatives)

COMMON(fmi3, FMUState, Deserialize)
VALUES(fmi3, Float64, double, 'd')
VALUES(fmi3, Int64, int64_t, 'q')
VALUES(fmi3, Boolean, bool, 'b')

const char *fmi3GetVersion(void) { return "3.0"; }
Instance *fmi3InstantiateModelExchange(void) { return NULL; }
Instance *fmi3InstantiateScheduledExecution(void) { return NULL; }

Instance *fmi3InstantiateCoSimulation(const char *name, const char *token, const char *resources, bool is_visible, bool logs, bool has_event_mode,
                                      bool may_return_early, const uint32_t *intermediate, size_t count, void *environment, Logger3 *logger) {
    return instantiate((Instance){.logger3 = logger, .environment = environment}, name, resources);
}

int fmi3EnterInitializationMode(Instance *p, bool has_tolerance, double tolerance, double start) { return command(p, START_AT, &start, sizeof start); }

int fmi3DoStep(Instance *p, double time, double length, bool is_final, bool *has_event, bool *terminates, bool *is_early, double *reached) {
    const int status = step(p, time, length);
    if (status != ERROR) *has_event = *is_early = false, *terminates = p->reached.has_ended != 0, *reached = p->reached.time;
    return status;
}

#define NO_VALUES(name) REFUSED(fmi3Get##name) REFUSED(fmi3Set##name)
NO_VALUES(Float32) NO_VALUES(Int8) NO_VALUES(UInt8) NO_VALUES(Int16) NO_VALUES(UInt16) NO_VALUES(Int32) NO_VALUES(UInt32) NO_VALUES(UInt64)
NO_VALUES(Binary) NO_VALUES(Clock) NO_VALUES(IntervalDecimal) NO_VALUES(IntervalFraction) NO_VALUES(ShiftDecimal) NO_VALUES(ShiftFraction)
NO_VALUES(ContinuousStates)
REFUSED(fmi3EnterEventMode) REFUSED(fmi3EnterStepMode) REFUSED(fmi3EnterConfigurationMode) REFUSED(fmi3ExitConfigurationMode)
REFUSED(fmi3GetNumberOfVariableDependencies) REFUSED(fmi3GetVariableDependencies) REFUSED(fmi3GetAdjointDerivative) REFUSED(fmi3GetOutputDerivatives)
REFUSED(fmi3EvaluateDiscreteStates) REFUSED(fmi3UpdateDiscreteStates) REFUSED(fmi3ActivateModelPartition) REFUSED(fmi3EnterContinuousTimeMode)
REFUSED(fmi3CompletedIntegratorStep) REFUSED(fmi3SetTime) REFUSED(fmi3GetContinuousStateDerivatives) REFUSED(fmi3GetEventIndicators)
REFUSED(fmi3GetNominalsOfContinuousStates) REFUSED(fmi3GetNumberOfEventIndicators) REFUSED(fmi3GetNumberOfContinuousStates)
