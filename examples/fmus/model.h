/* What a model gives fmi2.c. Its variables are reals, and a value reference is an index into them. */

enum { MOST = 16 };

/* The first variables are the states. */
extern const int STATES;
extern const double START[MOST];

/* Computes the outputs in v, and the states' rates. */
void evaluate(double v[MOST], double rates[MOST]);
