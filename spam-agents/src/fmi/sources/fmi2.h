/* The types and the functions of FMI 2, for an FMU's sources to compile against. Its functions get no prefix. */

#ifndef fmi2Functions_h
#define fmi2Functions_h
#define fmi2FunctionTypes_h
#define fmi2TypesPlatform_h

#include <stddef.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FMI2_Export __attribute__((visibility("default")))
#define FMI2_DECLARE(result, name, ...) typedef result fmi2##name##TYPE(__VA_ARGS__); FMI2_Export fmi2##name##TYPE fmi2##name;
#define FMI2_CALL(name, ...) FMI2_DECLARE(fmi2Status, name, fmi2Component, ##__VA_ARGS__)
#define FMI2_REFERENCES const fmi2ValueReference *, size_t
#define FMI2_ACCESS(type) FMI2_CALL(Get##type, FMI2_REFERENCES, fmi2##type *) FMI2_CALL(Set##type, FMI2_REFERENCES, const fmi2##type *)

#define fmi2Version "2.0"
#define fmi2TypesPlatform "default"
#define fmi2True 1
#define fmi2False 0

typedef void *fmi2Component, *fmi2ComponentEnvironment, *fmi2FMUstate;
typedef unsigned fmi2ValueReference;
typedef double fmi2Real;
typedef int fmi2Integer, fmi2Boolean;
typedef char fmi2Char, fmi2Byte;
typedef const char *fmi2String;

typedef enum { fmi2OK, fmi2Warning, fmi2Discard, fmi2Error, fmi2Fatal, fmi2Pending } fmi2Status;
typedef enum { fmi2ModelExchange, fmi2CoSimulation } fmi2Type;
typedef enum { fmi2DoStepStatus, fmi2PendingStatus, fmi2LastSuccessfulTime, fmi2Terminated } fmi2StatusKind;

typedef void (*fmi2CallbackLogger)(void *, const char *, fmi2Status, const char *, const char *, ...);
typedef void *(*fmi2CallbackAllocateMemory)(size_t, size_t);
typedef void (*fmi2CallbackFreeMemory)(void *);
typedef void (*fmi2StepFinished)(void *, fmi2Status);

typedef struct {
    fmi2CallbackLogger logger;
    fmi2CallbackAllocateMemory allocateMemory;
    fmi2CallbackFreeMemory freeMemory;
    fmi2StepFinished stepFinished;
    void *componentEnvironment;
} fmi2CallbackFunctions;

typedef struct {
    int newDiscreteStatesNeeded, terminateSimulation, nominalsOfContinuousStatesChanged, valuesOfContinuousStatesChanged, nextEventTimeDefined;
    double nextEventTime;
} fmi2EventInfo;

FMI2_DECLARE(const char *, GetTypesPlatform, void)
FMI2_DECLARE(const char *, GetVersion, void)
FMI2_DECLARE(void *, Instantiate, const char *, fmi2Type, const char *, const char *, const fmi2CallbackFunctions *, int, int)
FMI2_DECLARE(void, FreeInstance, void *)
FMI2_CALL(SetDebugLogging, int, size_t, const fmi2String *)
FMI2_CALL(SetupExperiment, int, double, double, int, double)
FMI2_CALL(EnterInitializationMode) FMI2_CALL(ExitInitializationMode) FMI2_CALL(Terminate) FMI2_CALL(Reset)
FMI2_ACCESS(Real) FMI2_ACCESS(Integer) FMI2_ACCESS(Boolean) FMI2_ACCESS(String)

FMI2_CALL(GetFMUstate, void **) FMI2_CALL(SetFMUstate, void *) FMI2_CALL(FreeFMUstate, void **)
FMI2_CALL(SerializedFMUstateSize, void *, size_t *)
FMI2_CALL(SerializeFMUstate, void *, char *, size_t)
FMI2_CALL(DeSerializeFMUstate, const char *, size_t, void **)
FMI2_CALL(GetDirectionalDerivative, FMI2_REFERENCES, FMI2_REFERENCES, const double *, double *)

FMI2_CALL(EnterEventMode) FMI2_CALL(NewDiscreteStates, fmi2EventInfo *) FMI2_CALL(EnterContinuousTimeMode)
FMI2_CALL(CompletedIntegratorStep, int, int *, int *)
FMI2_CALL(SetTime, double) FMI2_CALL(SetContinuousStates, const double *, size_t)
FMI2_CALL(GetDerivatives, double *, size_t) FMI2_CALL(GetEventIndicators, double *, size_t)
FMI2_CALL(GetContinuousStates, double *, size_t) FMI2_CALL(GetNominalsOfContinuousStates, double *, size_t)

FMI2_CALL(SetRealInputDerivatives, FMI2_REFERENCES, const int *, const double *)
FMI2_CALL(GetRealOutputDerivatives, FMI2_REFERENCES, const int *, double *)
FMI2_CALL(DoStep, double, double, int) FMI2_CALL(CancelStep)
FMI2_CALL(GetStatus, fmi2StatusKind, fmi2Status *) FMI2_CALL(GetRealStatus, fmi2StatusKind, double *)
FMI2_CALL(GetIntegerStatus, fmi2StatusKind, int *) FMI2_CALL(GetBooleanStatus, fmi2StatusKind, int *)
FMI2_CALL(GetStringStatus, fmi2StatusKind, fmi2String *)

#ifdef __cplusplus
}
#endif
#endif
