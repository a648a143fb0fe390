/* The types and the functions of FMI 3, for an FMU's sources to compile against. Its functions get no prefix. */

#ifndef fmi3Functions_h
#define fmi3Functions_h
#define fmi3FunctionTypes_h
#define fmi3PlatformTypes_h

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FMI3_Export __attribute__((visibility("default")))
#define FMI3_DECLARE(result, name, ...) typedef result fmi3##name##TYPE(__VA_ARGS__); FMI3_Export fmi3##name##TYPE fmi3##name;
#define FMI3_CALL(name, ...) FMI3_DECLARE(fmi3Status, name, fmi3Instance, ##__VA_ARGS__)
#define FMI3_REFERENCES const fmi3ValueReference *, size_t
#define FMI3_TYPE(name, type) \
    typedef type fmi3##name;  \
    FMI3_CALL(Get##name, FMI3_REFERENCES, fmi3##name *, size_t) FMI3_CALL(Set##name, FMI3_REFERENCES, const fmi3##name *, size_t)
#define FMI3_NAMES const char *, const char *, const char *, bool, bool

#define fmi3Version "3.0"
#define fmi3True true
#define fmi3False false
#define fmi3ClockActive true
#define fmi3ClockInactive false

typedef void *fmi3Instance, *fmi3InstanceEnvironment, *fmi3FMUState;
typedef uint32_t fmi3ValueReference;
typedef char fmi3Char;
typedef uint8_t fmi3Byte;
typedef const uint8_t *fmi3Binary;
typedef bool fmi3Clock;

typedef enum { fmi3OK, fmi3Warning, fmi3Discard, fmi3Error, fmi3Fatal } fmi3Status;
typedef enum { fmi3Independent, fmi3Constant, fmi3Fixed, fmi3Tunable, fmi3Discrete, fmi3Dependent } fmi3DependencyKind;
typedef enum { fmi3IntervalNotYetKnown, fmi3IntervalUnchanged, fmi3IntervalChanged } fmi3IntervalQualifier;

typedef void (*fmi3LogMessageCallback)(void *, fmi3Status, const char *, const char *);
typedef void (*fmi3IntermediateUpdateCallback)(void *, double, bool, bool, bool, bool, bool *, double *);
typedef void (*fmi3ClockUpdateCallback)(void *);
typedef void (*fmi3LockPreemptionCallback)(void), (*fmi3UnlockPreemptionCallback)(void);

FMI3_TYPE(Float32, float) FMI3_TYPE(Float64, double) FMI3_TYPE(Boolean, bool) FMI3_TYPE(String, const char *)
FMI3_TYPE(Int8, int8_t) FMI3_TYPE(Int16, int16_t) FMI3_TYPE(Int32, int32_t) FMI3_TYPE(Int64, int64_t)
FMI3_TYPE(UInt8, uint8_t) FMI3_TYPE(UInt16, uint16_t) FMI3_TYPE(UInt32, uint32_t) FMI3_TYPE(UInt64, uint64_t)
FMI3_CALL(GetBinary, FMI3_REFERENCES, size_t *, fmi3Binary *, size_t)
FMI3_CALL(SetBinary, FMI3_REFERENCES, const size_t *, const fmi3Binary *, size_t)

FMI3_DECLARE(const char *, GetVersion, void)
FMI3_DECLARE(void *, InstantiateModelExchange, FMI3_NAMES, void *, fmi3LogMessageCallback)
FMI3_DECLARE(void *, InstantiateCoSimulation, FMI3_NAMES, bool, bool, FMI3_REFERENCES, void *, fmi3LogMessageCallback, fmi3IntermediateUpdateCallback)
FMI3_DECLARE(void *, InstantiateScheduledExecution, FMI3_NAMES, void *, fmi3LogMessageCallback, fmi3ClockUpdateCallback, fmi3LockPreemptionCallback,
             fmi3UnlockPreemptionCallback)
FMI3_DECLARE(void, FreeInstance, void *)
FMI3_CALL(SetDebugLogging, bool, size_t, const fmi3String *)
FMI3_CALL(EnterConfigurationMode) FMI3_CALL(ExitConfigurationMode)
FMI3_CALL(EnterInitializationMode, bool, double, double, bool, double) FMI3_CALL(ExitInitializationMode)
FMI3_CALL(EnterEventMode) FMI3_CALL(EvaluateDiscreteStates) FMI3_CALL(UpdateDiscreteStates, bool *, bool *, bool *, bool *, bool *, double *)
FMI3_CALL(Terminate) FMI3_CALL(Reset)

FMI3_CALL(GetFMUState, void **) FMI3_CALL(SetFMUState, void *) FMI3_CALL(FreeFMUState, void **)
FMI3_CALL(SerializedFMUStateSize, void *, size_t *)
FMI3_CALL(SerializeFMUState, void *, uint8_t *, size_t)
FMI3_CALL(DeserializeFMUState, const uint8_t *, size_t, void **)

FMI3_CALL(GetNumberOfVariableDependencies, uint32_t, size_t *)
FMI3_CALL(GetVariableDependencies, uint32_t, size_t *, uint32_t *, size_t *, fmi3DependencyKind *, size_t)
FMI3_CALL(GetDirectionalDerivative, FMI3_REFERENCES, FMI3_REFERENCES, const double *, size_t, double *, size_t)
FMI3_CALL(GetAdjointDerivative, FMI3_REFERENCES, FMI3_REFERENCES, const double *, size_t, double *, size_t)

FMI3_CALL(GetClock, FMI3_REFERENCES, bool *) FMI3_CALL(SetClock, FMI3_REFERENCES, const bool *)
FMI3_CALL(GetIntervalDecimal, FMI3_REFERENCES, double *, fmi3IntervalQualifier *) FMI3_CALL(SetIntervalDecimal, FMI3_REFERENCES, const double *)
FMI3_CALL(GetIntervalFraction, FMI3_REFERENCES, uint64_t *, uint64_t *, fmi3IntervalQualifier *)
FMI3_CALL(SetIntervalFraction, FMI3_REFERENCES, const uint64_t *, const uint64_t *)
FMI3_CALL(GetShiftDecimal, FMI3_REFERENCES, double *) FMI3_CALL(SetShiftDecimal, FMI3_REFERENCES, const double *)
FMI3_CALL(GetShiftFraction, FMI3_REFERENCES, uint64_t *, uint64_t *) FMI3_CALL(SetShiftFraction, FMI3_REFERENCES, const uint64_t *, const uint64_t *)

FMI3_CALL(EnterContinuousTimeMode) FMI3_CALL(CompletedIntegratorStep, bool, bool *, bool *)
FMI3_CALL(SetTime, double) FMI3_CALL(SetContinuousStates, const double *, size_t)
FMI3_CALL(GetContinuousStateDerivatives, double *, size_t) FMI3_CALL(GetEventIndicators, double *, size_t)
FMI3_CALL(GetContinuousStates, double *, size_t) FMI3_CALL(GetNominalsOfContinuousStates, double *, size_t)
FMI3_CALL(GetNumberOfEventIndicators, size_t *) FMI3_CALL(GetNumberOfContinuousStates, size_t *)

FMI3_CALL(EnterStepMode) FMI3_CALL(DoStep, double, double, bool, bool *, bool *, bool *, double *)
FMI3_CALL(GetOutputDerivatives, FMI3_REFERENCES, const int32_t *, double *, size_t)
FMI3_CALL(ActivateModelPartition, uint32_t, double)

#ifdef __cplusplus
}
#endif
#endif
