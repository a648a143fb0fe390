/* A wheel on its tyre, under a load. */

#include "model.h"

enum { Z, V, LOAD, ROAD, MASS, TYRE };

const int STATES = 2;
const double START[MOST] = {[MASS] = 40, [TYRE] = 150000};

void evaluate(double v[MOST], double rates[MOST]) {
    rates[Z] = v[V];
    rates[V] = (v[TYRE] * (v[ROAD] - v[Z]) - v[LOAD]) / v[MASS];
}
