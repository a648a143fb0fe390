/* The least that an FMU can do, for the benchmark: its output is its input. */

#include "model.h"

enum { U, Y };

const int STATES = 0;
const double START[MOST] = {0};

void evaluate(double v[MOST], double rates[MOST]) { v[Y] = v[U]; }
