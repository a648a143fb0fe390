/* CVODE on the model in `model.h`, by both its methods at each tolerance. A line has the best of several times, and the rows. */
#define _POSIX_C_SOURCE 200809L
#include <math.h>
#include <stdio.h>
#include <time.h>

#include <cvode/cvode.h>
#include <nvector/nvector_serial.h>
#include <sunlinsol/sunlinsol_band.h>
#include <sunlinsol/sunlinsol_dense.h>
#include <sunnonlinsol/sunnonlinsol_fixedpoint.h>

#include "model.h"

enum { STATES = sizeof START / sizeof *START, STRETCH_COUNT = sizeof STRETCHES / sizeof *STRETCHES / 4 };
/* Adams's method gives up on stiff equations after so many steps between two rows. */
enum { MOST_STEPS = 20000, ROUNDS = 7 };

static int right_side(double time, N_Vector y, N_Vector rate, void *data) {
    const double *stretch = data;
    rates(stretch[2] + stretch[3] * (time - stretch[0]), N_VGetArrayPointer(y), N_VGetArrayPointer(rate));
    return 0;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* Steps to each row, and restarts where the input has a key. Says whether it got to the end. */
static int advance(void *solver, N_Vector y, double *rows) {
    int row = 1;
    for (int index = 0; index < STRETCH_COUNT; index++) {
        const double *stretch = &STRETCHES[4 * index];
        double time = stretch[0];
        CVodeReInit(solver, time, y);
        CVodeSetUserData(solver, (void *)stretch);
        CVodeSetStopTime(solver, stretch[1]);
        while (time < stretch[1]) {
            const double next = STOP * row / ROWS;
            if (CVode(solver, fmin(next, stretch[1]), y, &time, CV_NORMAL) < 0) return 0;
            if (time >= next) rows[row++ - 1] = NV_Ith_S(y, RECORDED);
        }
    }
    return 1;
}

/* The seconds that a run takes once the solver is set up, or infinity if it fails. */
static double run(SUNContext context, int method, double tolerance, double *rows) {
    N_Vector y = N_VNew_Serial(STATES, context);
    for (int state = 0; state < STATES; state++) NV_Ith_S(y, state) = START[state];
    void *solver = CVodeCreate(method, context);
    CVodeInit(solver, right_side, 0, y);
    CVodeSStolerances(solver, tolerance, 1e-3 * tolerance);
    CVodeSetMaxNumSteps(solver, MOST_STEPS);
    CVodeSetErrFile(solver, NULL);
    SUNMatrix matrix = BAND ? SUNBandMatrix(STATES, BAND, BAND, context) : SUNDenseMatrix(STATES, STATES, context);
    SUNLinearSolver linear = BAND ? SUNLinSol_Band(y, matrix, context) : SUNLinSol_Dense(y, matrix, context);
    SUNNonlinearSolver fixed_point = SUNNonlinSol_FixedPoint(y, 0, context);
    if (method == CV_BDF) {
        CVodeSetLinearSolver(solver, linear, matrix);
    } else {
        CVodeSetNonlinearSolver(solver, fixed_point);
    }

    const double began = now();
    const double seconds = advance(solver, y, rows) ? now() - began : INFINITY;
    CVodeFree(&solver);
    SUNNonlinSolFree(fixed_point);
    SUNLinSolFree(linear);
    SUNMatDestroy(matrix);
    N_VDestroy(y);
    return seconds;
}

int main(void) {
    SUNContext context;
    SUNContext_Create(NULL, &context);
    for (int method = CV_ADAMS; method <= CV_BDF; method++) {
        for (int halves = 8; halves <= 26; halves++) {
            double rows[ROWS] = {0}, best = run(context, method, pow(10, -halves / 2.0), rows);
            for (int round = 1; round < ROUNDS && best < 0.1; round++) {
                best = fmin(best, run(context, method, pow(10, -halves / 2.0), rows));
            }
            if (best == INFINITY) continue;
            printf("CVODE %g", best);
            for (int row = 0; row < ROWS; row++) printf(" %.17g", rows[row]);
            printf("\n");
        }
    }
    SUNContext_Free(&context);
}
