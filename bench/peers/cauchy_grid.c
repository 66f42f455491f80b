// Kitagawa's smoother as a plain loop, on 201 points, for noise of variance 1. link: -lm
// usage: cauchy_grid SERIES.csv SCALE VECTORISE, where the last is 0 or 1
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { POINTS = 201, MOST = 100000 };
static double y[MOST], predicted[MOST][POINTS], filtered[MOST][POINTS], kernel[2 * POINTS];

#define CONVOLVE(name)                                                               \
    static void name(double *dst, const double *src) {                               \
        for (int j = 0; j < POINTS; j++) {                                           \
            double sum = 0;                                                          \
            for (int i = 0; i < POINTS; i++) sum += src[i] * kernel[POINTS + j - i]; \
            dst[j] = sum;                                                            \
        }                                                                            \
    }

// R builds its packages with -O2, which leaves this loop scalar.
__attribute__((noinline, optimize("O2", "no-tree-vectorize"))) CONVOLVE(scalar)
CONVOLVE(vectorised)

int main(int argc, char **argv) {
    FILE *file = argc == 4 ? fopen(argv[1], "r") : NULL;
    int n = 0;
    double low = INFINITY, high = -INFINITY, energy = 0, middle = 0;
    if (!file || fscanf(file, "%*s") != 0) return 2;
    for (; n < MOST && fscanf(file, "%*f,%lf", &y[n]) == 1; n++) low = fmin(low, y[n] - 3), high = fmax(high, y[n] + 3);
    clock_t start = clock();
    double step = (high - low) / (POINTS - 1), width = atof(argv[2]) / step;
    for (int j = -POINTS; j < POINTS; j++)
        kernel[POINTS + j] = width * (1 - (j % 2 ? -1 : 1) * exp(-M_PI * width)) / (M_PI * (width * width + j * j));
    for (int t = 0; t < n; t++) {
        double total = 0;
        if (t > 0 && atoi(argv[3])) vectorised(predicted[t], filtered[t - 1]);
        else if (t > 0) scalar(predicted[t], filtered[t - 1]);
        for (int j = 0; j < POINTS; j++) {
            double z = low + j * step - y[t];
            total += filtered[t][j] = (t > 0 ? predicted[t][j] : step) * exp(-z * z / 2) / sqrt(2 * M_PI);
        }
        for (int j = 0; j < POINTS; j++) filtered[t][j] /= total;
        energy -= log(total);
    }
    for (int t = n - 2; t >= 0; t--) {
        double ratio[POINTS], back[POINTS];
        for (int j = 0; j < POINTS; j++) ratio[j] = filtered[t + 1][j] / predicted[t + 1][j];
        if (atoi(argv[3])) vectorised(back, ratio);
        else scalar(back, ratio);
        for (int j = 0; j < POINTS; j++) filtered[t][j] *= back[j];
    }
    for (int j = 0; j < POINTS; j++) middle += (low + j * step) * filtered[n / 3][j];
    printf("{\"cpu\": %f, \"free_energy\": %f, \"mean\": %f}\n", (double)(clock() - start) / CLOCKS_PER_SEC, energy, middle);
}
