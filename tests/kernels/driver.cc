// Runs every kernel over odd sizes without XLA, and writes all results to standard output.
// Each buffer is an allocation of its exact size, so that the address sanitiser sees any overrun.
// Its arguments are the number of threads, and then anything to turn bfloat16 on.

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <deque>
#include <vector>

#include "kernels.cc"

uint32_t state = 1;
Crew crew;
std::deque<std::vector<float>> alive;

uint32_t below(uint32_t limit) { return ((state = state * 1664525 + 1013904223) >> 8) % limit; }

// What a kernel reads before writing it shows as NaN.
float* blank(Size count) { return alive.emplace_back(count, NAN).data(); }

float* drawn(Size count, float spread) {
  float* numbers = blank(count);
  EACH(i, count) numbers[i] = spread * (below(2001) / 1000.f - 1);
  return numbers;
}

void network(Network n) {
  Size sizes[4], settings[10];
  memcpy(settings, &n, sizeof n);
  ail_sizes(settings, sizes);
  std::vector<Size> counts = {n.rows * n.inputs};
  std::vector<float*> operands = {drawn(counts[0], 1)};
  EACH(l, n.depth + 1) EACH(k, n.norm && l < n.depth ? 4 : 2) {
    counts.push_back(n.fan_out(l) * (k ? 1 : n.fan_in(l)));
    operands.push_back(drawn(counts.back(), k ? 1 : 2 / sqrtf(n.fan_in(l))));
  }
  float* records = blank(sizes[0]);
  EACH(keep, 2) {
    std::vector<float*> buffers = operands;
    buffers.push_back(blank(n.rows * n.outputs));
    if (keep) buffers.push_back(records);
    buffers.push_back(blank(crew.size * sizes[1]));
    settings[8] = keep;
    forward(settings, buffers.data(), crew);
    fwrite(buffers[operands.size()], 4, n.rows * n.outputs, stdout);
  }
  for (int wanted = 1; wanted <= 3; wanted++) {
    bool of_x = settings[8] = wanted & 1, of_weights = settings[9] = wanted >> 1;
    std::vector<float*> buffers = {drawn(n.rows * n.outputs, 1), records};
    buffers.insert(buffers.end(), operands.begin(), operands.end());
    auto end = of_weights ? counts.end() : counts.begin() + 1;
    std::vector<Size> results(counts.begin() + !of_x, end);
    for (Size count : results) buffers.push_back(blank(count));
    buffers.push_back(blank(crew.size * sizes[2 + of_weights]));
    backward(settings, buffers.data(), crew);
    EACH(i, Size(results.size())) fwrite(buffers[2 + operands.size() + i], 4, results[i], stdout);
  }
}

void step(Size count) {
  Size settings[] = {1, count};
  float rate = 0.1, *w = drawn(count, 1), *m = drawn(count, 1), *v = drawn(count, 0);
  int32_t steps = 3;
  float* buffers[] = {&rate, reinterpret_cast<float*>(&steps), drawn(count, 1), w, m, v, w, m, v};
  adam(settings, buffers, crew);
  float* of_target[] = {&rate, w, m, m};
  track(settings, of_target, crew);
  for (float* result : {w, m, v}) fwrite(result, 4, count, stdout);
}

void random_words(Size count) {
  uint32_t key[] = {below(1 << 24), 0xffffffff}, first = 0;
  std::vector<uint32_t> words(count), keys(2 * count);
  uint32_t *for_bits[] = {key, words.data()}, *for_keys[] = {key, &first, keys.data()};
  bits(&count, for_bits, {});
  derive(&count, for_keys, {});
  words.insert(words.end(), keys.begin(), keys.end());
  for (uint32_t word : words) {
    float remainder = word % 251;  // a float that no tolerance would forgive
    fwrite(&remainder, 4, 1, stdout);
  }
}

int main(int count, char** arguments) {
  const bool bfloat16 = count > 2;
  crew = {atoi(arguments[1]), 0, 1, true};
  EACH(norm, 2) network({201, 37, 150, 1 + 20 * norm, 2, norm, true, bfloat16});  // in several strips
  EACH(trial, 120) {
    // With bfloat16, ReLU's kink would turn one different rounding into a different gradient.
    network({1 + below(70), 1 + below(40), 3 + below(70), 1 + below(trial % 2 ? 4 : 40),
             1 + below(3), below(2), bfloat16 || below(2), bfloat16});
    step(1 + 5 * trial);
    random_words(1 + trial);
    alive.clear();
  }
}
