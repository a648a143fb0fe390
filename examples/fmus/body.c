/* A quarter of a truck's body, with the spring and the damper that it rests on. */

#include "model.h"

enum { Z, V, AXLE_Z, AXLE_V, LIFT, MASS, SPRING, DAMPER };

const int STATES = 2;
const double START[MOST] = {[MASS] = 400, [SPRING] = 15000, [DAMPER] = 1000};

void evaluate(double v[MOST], double rates[MOST]) {
    v[LIFT] = v[SPRING] * (v[AXLE_Z] - v[Z]) + v[DAMPER] * (v[AXLE_V] - v[V]);
    rates[Z] = v[V];
    rates[V] = v[LIFT] / v[MASS];
}
