// MinGW's own logarithms and powers use the x87 unit, and take several times as long as the system's.
// Its import library gives those only as pointers.
#include <cstdlib>

#if defined(__MINGW64__) && !defined(_UCRT)
extern "C" {

extern double (*__imp_exp)(double);
extern float (*__imp_expf)(float);
extern double (*__imp_log)(double);
extern float (*__imp_logf)(float);
extern double (*__imp_pow)(double, double);
extern float (*__imp_powf)(float, float);

double exp(double x) { return __imp_exp(x); }
float expf(float x) { return __imp_expf(x); }
double log(double x) { return __imp_log(x); }
float logf(float x) { return __imp_logf(x); }
double pow(double x, double y) { return __imp_pow(x, y); }
float powf(float x, float y) { return __imp_powf(x, y); }
}
#endif
