// link: -lfec -litpp
// Times libfec's Viterbi decoder and IT++'s MAP decoder on terminated frames of the code 133,171.
// usage: decoders SYMBOLS FRAMES BITS NOISE. SYMBOLS holds doubles: each frame's levels, then its bits.
// IT++'s MAP decoder takes only the code's recursive systematic form. That has the same codewords,
// so it gets the same symbols, but its message is the first output.
#include <itpp/itcomm.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <vector>
extern "C" {
#include <fec.h>
}

static double now() { return double(clock()) / CLOCKS_PER_SEC; }

int main(int, char **argv) {
  FILE *file = fopen(argv[1], "rb");
  const int frames = atoi(argv[2]), bits = atoi(argv[3]), steps = bits + 6;
  const double noise = atof(argv[4]);
  itpp::Rec_Syst_Conv_Code recursive;
  recursive.set_generator_polynomials(itpp::ivec("91 121"), 7);
  recursive.set_awgn_channel_parameters(1, 2 * noise * noise);
  void *viterbi = create_viterbi27(bits);
  std::vector<double> frame(2 * steps + bits);
  std::vector<unsigned char> levels(2 * steps), decoded(bits / 8);
  double viterbi_cpu = 0, map_cpu = 0, errors = 0;
  for (int f = 0; f < frames; f++) {
    if (fread(frame.data(), sizeof(double), frame.size(), file) != frame.size()) return 1;
    for (int i = 0; i < 2 * steps; i++) levels[i] = std::clamp(128 - 32 * frame[i], 0.0, 255.0);
    double start = now();
    init_viterbi27(viterbi, 0);
    update_viterbi27_blk(viterbi, levels.data(), steps);
    chainback_viterbi27(viterbi, decoded.data(), bits, 0);
    viterbi_cpu += now() - start;
    for (int i = 0; i < bits; i++) errors += (decoded[i / 8] >> (7 - i % 8) & 1) != frame[2 * steps + i];

    itpp::vec first(steps), prior = itpp::zeros(steps), extrinsic;
    itpp::mat second(steps, 1);
    for (int i = 0; i < steps; i++) first(i) = frame[2 * i], second(i, 0) = frame[2 * i + 1];
    start = now();
    recursive.map_decode(first, second, prior, extrinsic, true);
    map_cpu += now() - start;
  }
  printf("{\"viterbi_cpu\": %g, \"map_cpu\": %g, \"viterbi_errors\": %g}\n", viterbi_cpu, map_cpu, errors);
}
