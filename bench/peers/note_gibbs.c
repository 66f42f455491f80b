// The Gibbs sampler of Watanabe's note, for two components in two columns. link: -lm
// usage: note_gibbs DATA.csv ROWS ALPHA SWEEPS
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static const double precision = 1e-4;

// Lehmer's generator.
static double uniform(void) {
  static __uint128_t state = 0x2545f4914f6cdd1d;
  state *= 0xda942042e4dd58b5;
  return ((int64_t)(state >> 75) + 0.5) / 0x1p53;
}

static double normal(void) { return sin(2 * M_PI * uniform()) * sqrt(-2 * log(uniform())); }

static double gamma_variate(double shape) {
  double boost = shape < 1 ? pow(uniform(), 1 / shape) : 1, centre = shape + (shape < 1) - 1.0 / 3, z, cube;
  do {
    z = normal();
    cube = pow(1 + z / sqrt(9 * centre), 3);
  } while (cube <= 0 || log(uniform()) > z * z / 2 + centre * (1 - cube + log(cube)));
  return boost * centre * cube;
}

int main(int argc, char **argv) {
  FILE *file = argc == 5 ? fopen(argv[1], "r") : NULL;
  if (!file || fscanf(file, "%*s") < 0) return 2;
  const int rows = atoi(argv[2]), sweeps = atoi(argv[4]);
  const double alpha = atof(argv[3]);
  double data[rows][2], total[2] = {0, 0};
  for (int i = 0; i < rows; i++) {
    if (fscanf(file, "%lf,%lf", &data[i][0], &data[i][1]) != 2) return 2;
    total[0] += data[i][0], total[1] += data[i][1];
  }
  // The second component's rows: their number and their sum.
  double count = rows / 2, sum[2] = {total[0] / 2, total[1] / 2}, alone = 0;
  const clock_t start = clock();
  for (int sweep = 0; sweep < sweeps; sweep++) {
    double slope[2], intercept = log(gamma_variate(alpha + rows - count) / gamma_variate(alpha + count));
    for (int j = 0; j < 2; j++) {
      double weights[2] = {precision + rows - count, precision + count};
      double first = (total[j] - sum[j] + normal() * sqrt(weights[0])) / weights[0];
      double second = (sum[j] + normal() * sqrt(weights[1])) / weights[1];
      slope[j] = first - second;
      intercept += (second * second - first * first) / 2;
    }
    count = sum[0] = sum[1] = 0;
    for (int i = 0; i < rows; i++) {
      double against = exp(fmin(700, intercept + slope[0] * data[i][0] + slope[1] * data[i][1]));
      int second = uniform() * (1 + against) < 1;
      count += second, sum[0] += second * data[i][0], sum[1] += second * data[i][1];
    }
    alone += count == 0 || count == rows;
  }
  printf("{\"cpu\": %f, \"one_occupied\": %f}\n", (double)(clock() - start) / CLOCKS_PER_SEC, alone / sweeps);
}
