// link: -lm
// The plain way to sweep a periodic lattice in a field, by the heat bath on a chessboard.
// Usage: heatbath two|grey|potts SIDE SWEEPS COUPLING PIXELS, where PIXELS has a byte a site.
//   two:   Ising, field of +-0.4375, split colours and a generator a column so that it vectorises
//   grey:  Ising, field (pixel - 128) / 64, from a table of thresholds
//   potts: four states with levels 92 + 24 k in noise of sd 24, from a table of likelihoods
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static int side;
static double coupling;
static uint8_t *pixels, *state;

static uint64_t seed0 = 0x243f6a8885a308d3, seed1 = 0x13198a2e03707344, seed2 = 0xa4093822299f31d0, seed3 = 0x082efa98ec4e6c89;

static inline uint32_t next(void) { // xoshiro256+
  uint64_t out = seed0 + seed3, shifted = seed1 << 17;
  seed2 ^= seed0, seed3 ^= seed1, seed1 ^= seed2, seed0 ^= seed3, seed2 ^= shifted;
  seed3 = seed3 << 45 | seed3 >> 19;
  return out >> 32;
}

static uint32_t threshold(int up, double field) { return 4294967295.0 / (1 + exp(-2 * (coupling * (2 * up - 4) + field))); }

static uint32_t thresholds[256][5];
static float likelihoods[256][4], powers[5];

static inline uint8_t grey(uint8_t pixel, int a, int b, int c, int d) { return next() < thresholds[pixel][a + b + c + d]; }

static inline uint8_t potts(uint8_t pixel, int a, int b, int c, int d) {
  unsigned votes = (1u << 4 * a) + (1u << 4 * b) + (1u << 4 * c) + (1u << 4 * d);
  float sums[4], sum = 0;
  for (int k = 0; k < 4; k++) sums[k] = sum += likelihoods[pixel][k] * powers[votes >> 4 * k & 15];
  float u = next() * 0x1p-32f * sum;
  return (u > sums[0]) + (u > sums[1]) + (u > sums[2]);
}

static inline __attribute__((always_inline)) void sweep(uint8_t draw(uint8_t, int, int, int, int)) {
  const int n = side;
  for (int colour = 0; colour < 2; colour++)
    for (int y = 0; y < n; y++) {
      uint8_t *restrict own = state + y * n, *above = state + (y + n - 1) % n * n, *below = state + (y + 1) % n * n, *seen = pixels + y * n;
      int x = (y + colour) & 1;
      if (x == 0) own[0] = draw(seen[0], own[n - 1], own[1], above[0], below[0]), x = 2;
      for (; x < n - 1; x += 2) own[x] = draw(seen[x], own[x - 1], own[x + 1], above[x], below[x]);
      if (x < n) own[x] = draw(seen[x], own[x - 1], own[0], above[x], below[x]);
    }
}

// Each colour's rows are kept apart, with a site of margin at each end.
static uint8_t *split, *offsets;
static uint32_t *lanes, pair[10];

static inline int place(int colour, int y) { return (colour * side + (y + side) % side) * (side / 2 + 2) + 1; }

static void splitRow(int n, uint8_t *restrict own, const uint8_t *restrict offset, const uint8_t *restrict above, const uint8_t *restrict below,
                     const uint8_t *restrict beside, uint32_t *restrict s0, uint32_t *restrict s1, uint32_t *restrict s2, uint32_t *restrict s3,
                     const uint32_t *restrict table) {
  for (int x = 0; x < n; x++) { // xoshiro128+
    uint32_t out = s0[x] + s3[x], c = s2[x] ^ s0[x], d = s3[x] ^ s1[x], limit = 0;
    s2[x] = c ^ s1[x] << 9, s1[x] ^= c, s0[x] ^= d, s3[x] = d << 11 | d >> 21;
    int kind = offset[x] + above[x] + below[x] + beside[x] + beside[x + 1];
#pragma GCC unroll 10
    for (int k = 0; k < 10; k++) limit |= table[k] & -(uint32_t)(kind == k);
    own[x] = out < limit;
  }
}

static void splitSweep(void) {
  const int n = side / 2;
  for (int colour = 0; colour < 2; colour++)
    for (int y = 0; y < side; y++) {
      uint8_t *own = split + place(colour, y);
      splitRow(n, own, offsets + place(colour, y), split + place(!colour, y - 1), split + place(!colour, y + 1),
               split + place(!colour, y) - !((y + colour) & 1), lanes, lanes + n, lanes + 2 * n, lanes + 3 * n, pair);
      own[-1] = own[n - 1], own[n] = own[0];
    }
}

int main(int argc, char **argv) {
  if (argc != 6) return 2;
  char mode = argv[1][0];
  side = atoi(argv[2]), coupling = atof(argv[4]);
  int sweeps = atoi(argv[3]), sites = side * side;
  pixels = malloc(sites), state = calloc(sites, 1), lanes = malloc(8 * side);
  split = calloc(side, side + 4), offsets = calloc(side, side + 4);
  FILE *file = fopen(argv[5], "rb");
  if (!file || fread(pixels, 1, sites, file) != (size_t)sites) return 1;
  for (int i = 0; i < 2 * side; i++) lanes[i] = next();
  for (int i = 0; i < sites; i++) offsets[place((i / side + i % side) & 1, i / side) + i % side / 2] = pixels[i] < 128 ? 0 : 5;
  for (int k = 0; k < 5; k++) {
    powers[k] = exp(2 * coupling * k), pair[k] = threshold(k, -0.4375), pair[5 + k] = threshold(k, 0.4375);
    for (int p = 0; p < 256; p++) {
      thresholds[p][k] = threshold(k, (p - 128) / 64.0);
      if (k < 4) likelihoods[p][k] = exp(-0.5 * pow((p - 92 - 24 * k) / 24.0, 2));
    }
  }
  clock_t start = clock();
  for (int i = 0; i < sweeps; i++) mode == 't' ? splitSweep() : mode == 'g' ? sweep(grey) : sweep(potts);
  double cpu = (double)(clock() - start) / CLOCKS_PER_SEC, agree = 0;
  for (int i = 0; mode == 't' && i < sites; i++) state[i] = split[place((i / side + i % side) & 1, i / side) + i % side / 2];
  for (int i = 0; i < sites; i++) agree += state[i] == state[(i + side) % sites];
  printf("{\"cpu\": %g, \"agree\": %g}\n", cpu, agree / sites);
}
