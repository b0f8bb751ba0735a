// An MLP's forward and backward pass, Adam, target networks and threefry, as targets of XLA's FFI.
//
// A batch goes through a network in blocks of BLOCK rows, each stored transposed, as
// [feature][BLOCK]. Vectors therefore run across rows: any width needs no masks, the weights are
// read where they lie, layer norm sums whole vectors, and a block stays in the first cache.
//
// Threads share out the work, but the order of every sum depends on the sizes alone. So their number
// changes no bit.
//
// Nothing here allocates or needs the C++ runtime. The build defines LANES (floats in a vector),
// TILE_ROWS and TILE_VECTORS (the sums kept in registers), and perhaps BFLOAT16.

#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <time.h>

#include <atomic>
#include <utility>

#include "xla/ffi/api/c_api.h"

#if defined(BFLOAT16) && defined(__ARM_NEON)
#include <arm_neon.h>
#elif defined(BFLOAT16) && defined(__AVX512BF16__)
#include <immintrin.h>
#endif

#define UNROLL _Pragma("GCC unroll 32")
#define APART _Pragma("omp simd")  // the loop's arrays do not overlap
#define EACH(i, count) for (Size i = 0; i < (count); i++)
#define EXPORT extern "C" __attribute__((visibility("default")))

namespace {

using Size = int64_t;
typedef float Vector __attribute__((vector_size(4 * LANES)));
typedef uint32_t Words __attribute__((vector_size(4 * LANES)));
constexpr Size BLOCK = LANES * TILE_VECTORS;

inline Vector at(const float* p) {
  Vector x;
  return memcpy(&x, p, sizeof x), x;
}
inline void put(float* p, Vector x) { memcpy(p, &x, sizeof x); }
inline Vector splat(float x) { return x - Vector{}; }
inline Size least(Size a, Size b) { return a < b ? a : b; }
inline Size blocks_in(Size count) { return (count + BLOCK - 1) / BLOCK; }
inline Vector at_least(Vector low, Vector x) { return low > x ? low : x; }  // a NaN in x passes

inline Vector root(Vector x) {
  float lanes[LANES];
  _Pragma("GCC unroll 1") EACH(i, LANES) lanes[i] = __builtin_sqrtf(x[i]);  // one instruction
  return at(lanes);
}

template <int... I>
inline Vector shuffle(Vector a, Vector b) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, I...);
#else
  return __builtin_shuffle(a, b, Words{I...});
#endif
}

// Transposes a square of vectors, by swapping ever smaller squares across its diagonal.
template <int SIDE, int... I>
inline void flip(Vector* v, std::integer_sequence<int, I...> lanes) {
  UNROLL EACH(i, LANES) if (!(i & SIDE)) {
    Vector a = v[i], b = v[i + SIDE];
    v[i] = shuffle<(I & SIDE ? LANES + I - SIDE : I)...>(a, b);
    v[i + SIDE] = shuffle<(I & SIDE ? LANES + I : I + SIDE)...>(a, b);
  }
  if constexpr (SIDE > 1) flip<SIDE / 2>(v, lanes);
}

void transpose(const float* from, Size from_row, float* to, Size to_row, Size rows, Size columns) {
  if (rows < LANES || columns < LANES) {
    EACH(i, rows) EACH(j, columns) to[j * to_row + i] = from[i * from_row + j];
    return;
  }
  for (Size top = 0; top < rows; top += LANES)
    for (Size left = 0; left < columns; left += LANES) {
      Size i = least(top, rows - LANES), j = least(left, columns - LANES);  // the last overlap
      Vector v[LANES];
      UNROLL EACH(k, LANES) v[k] = at(from + (i + k) * from_row + j);
      flip<LANES / 2>(v, std::make_integer_sequence<int, LANES>());
      UNROLL EACH(k, LANES) put(to + (j + k) * to_row + i, v[k]);
    }
}

// Turns `rows` rows into a block. Rows that are missing are zero, and so add to no gradient.
void to_block(const float* from, float* block, Size rows, Size columns) {
  if (rows < BLOCK) memset(block, 0, sizeof(float) * columns * BLOCK);
  transpose(from, columns, block, BLOCK, rows, columns);
}

// ---- Threads. A call lasts microseconds, less than waking a thread takes, so helpers stay awake
// from one call to the next.

constexpr Size MOST_THREADS = 64;  // as in call.py
constexpr Size AWAKE_NANOSECONDS = 200'000;
enum Duty { FREE, OFFERED, TAKEN };

// Looks often, but lets any other thread have the core in between.
template <typename Condition>
bool soon(Condition holds) {
  EACH(look, 2000) if (holds()) return true;
  sched_yield();
  return false;
}

Size nanoseconds() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

struct alignas(128) Helper {
  std::atomic<Duty> duty{FREE};
  std::atomic<bool> asleep{false};
  void (*run)(const void* job, Size thread) = nullptr;
  const void* job = nullptr;
  Size thread = 0;
  fenv_t arithmetic = {};  // the caller's, in which XLA has tiny numbers flushed to zero
  bool started = false;
  pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t bell = PTHREAD_COND_INITIALIZER;

  void offer(decltype(run) how, const void* what, Size number) {
    run = how, job = what, thread = number, fegetenv(&arithmetic);
    duty = OFFERED;
    if (pthread_t id; !started) started = !pthread_create(&id, nullptr, live, this);
    if (asleep) pthread_mutex_lock(&lock), pthread_mutex_unlock(&lock), pthread_cond_signal(&bell);
  }

  // Does what is on offer, unless another thread has taken it.
  void work() {
    Duty offered = OFFERED;
    if (!duty.compare_exchange_strong(offered, TAKEN)) return;
    fesetenv(&arithmetic), run(job, thread);
    duty = FREE;
  }

  void await_offer() {
    for (Size until = nanoseconds() + AWAKE_NANOSECONDS; nanoseconds() < until;)
      if (soon([&] { return duty == OFFERED; })) return;
    pthread_mutex_lock(&lock), asleep = true;
    if (duty != OFFERED) pthread_cond_wait(&bell, &lock);
    asleep = false, pthread_mutex_unlock(&lock);
  }

  static void* live(void* helper) {
    sigset_t all;  // signals are for the program's own threads
    sigfillset(&all), pthread_sigmask(SIG_BLOCK, &all, nullptr);
    for (Helper* me = static_cast<Helper*>(helper);; me->work()) me->await_offer();
  }
} helpers[MOST_THREADS];
std::atomic<bool> helpers_engaged{false};  // by one call at a time

// The caller, and the helpers at every `stride` places after its own.
struct Crew {
  Size size = 1, place = 0, stride = 1;
  bool helped = false;

  // Calls `job` with each number below `threads`. The caller does what no helper has begun, so it
  // never waits for one that is busy elsewhere or could not be started.
  template <typename Job>
  void share_out(Size threads, const Job& job) const {
    if (threads == 1 || !helped) {
      EACH(thread, threads) job(thread);
      return;
    }
    auto run = [](const void* job, Size thread) { (*static_cast<const Job*>(job))(thread); };
    auto helper = [&](Size i) -> Helper& { return helpers[place + (i + 1) * stride]; };
    EACH(i, threads - 1) helper(i).offer(run, &job, i + 1);
    job(0);
    EACH(i, threads - 1) helper(i).work();
    EACH(i, threads - 1) while (!soon([&] { return helper(i).duty == FREE; })) {}
  }
};

// Part `number` of `parts` nearly equal runs of `count` things, each starting at a multiple of `unit`.
struct Part {
  Size first, end;
  Part(Size count, Size number, Size parts, Size unit = 1) {
    Size units = (count + unit - 1) / unit;
    first = least(count, units * number / parts * unit);
    end = least(count, units * (number + 1) / parts * unit);
  }
};
#define EACH_IN(i, ...) for (auto [i, i##_end] = Part(__VA_ARGS__); i < i##_end; i++)

// ---- bfloat16: two neighbours along the summed axis share the place of one float.

inline uint32_t rounded(float x) {
  uint32_t bits;
  memcpy(&bits, &x, 4);
  return x != x ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;  // ties go to even
}

inline void pair(float first, float second, float* to) {
  uint32_t bits = rounded(first) | rounded(second) << 16;
  memcpy(to, &bits, 4);
}

void pair_columns(const float* __restrict from, float* __restrict to, Size count) {
  EACH(i, count / 2) pair(from[2 * i], from[2 * i + 1], to + i);
}

void pair_rows(const float* __restrict from, float* __restrict to, Size rows, Size columns) {
  EACH(i, rows / 2) EACH(j, columns)
    pair(from[2 * i * columns + j], from[(2 * i + 1) * columns + j], to + i * columns + j);
}

[[maybe_unused]] inline Vector add_paired_products(Vector sum, Vector a, Vector b) {
#if defined(BFLOAT16) && defined(__ARM_NEON)
  return vbfdotq_f32(sum, (bfloat16x8_t)a, (bfloat16x8_t)b);
#elif defined(BFLOAT16) && defined(__AVX512BF16__)
  return _mm512_dpbf16_ps(sum, (__m512bh)a, (__m512bh)b);
#else  // what those instructions do, so that any processor can test the code around them
  Words x = (Words)a, y = (Words)b;
  return sum + (Vector)(x << 16) * (Vector)(y << 16) +
         (Vector)(x & 0xffff0000) * (Vector)(y & 0xffff0000);
#endif
}

// ---- The product: c[i][0..BLOCK) = bias[i] + the sum over k of a(i, k) * b[k][0..BLOCK).

struct Product {
  const float* a;
  Size a_row, a_step;  // from a(i, k) to a(i + 1, k), and to a(i, k + 1)
  const float* b;
  Size steps;
  float* c;
  Size c_row = BLOCK;
  Size runs = 1, a_run = 0;  // k makes `runs` runs of `steps`, which start `a_run` apart
  const float* bias = nullptr;
  bool rectify = false;
  const float* gate = nullptr;  // c is zero wherever this block is not positive
};

template <int ROWS, bool PAIRED>
__attribute__((always_inline)) inline void tile(const Product& p, Size top) {
  Vector sum[ROWS][TILE_VECTORS];
  UNROLL EACH(i, ROWS) UNROLL EACH(j, TILE_VECTORS) sum[i][j] = splat(p.bias ? p.bias[top + i] : 0);
  const float* b = p.b;
  Size run = 0;
  do {
    const float *a = p.a + top * p.a_row + run * p.a_run, *end = b + p.steps * BLOCK;
    do {
      UNROLL EACH(i, ROWS) {
        Vector x = splat(a[i * p.a_row]);
        UNROLL EACH(j, TILE_VECTORS) {
          if constexpr (PAIRED) sum[i][j] = add_paired_products(sum[i][j], x, at(b + j * LANES));
          else sum[i][j] += x * at(b + j * LANES);
        }
      }
      a += p.a_step;
    } while ((b += BLOCK) != end);
  } while (++run < p.runs);
  if (p.rectify) UNROLL EACH(i, ROWS) UNROLL EACH(j, TILE_VECTORS)
    sum[i][j] = at_least(Vector{}, sum[i][j]);
  if (p.gate) UNROLL EACH(i, ROWS) UNROLL EACH(j, TILE_VECTORS)
    sum[i][j] = at(p.gate + (top + i) * BLOCK + j * LANES) > 0 ? sum[i][j] : Vector{};
  UNROLL EACH(i, ROWS) UNROLL EACH(j, TILE_VECTORS)
    put(p.c + (top + i) * p.c_row + j * LANES, sum[i][j]);
}

// The last tile overlaps the one before it, which costs less than a tile of each size would.
template <bool PAIRED>
__attribute__((noinline)) void tiles(const Product& given, Size rows) {
  const Product p = given;  // a copy, which no store can change
  Size top = 0;
  if (rows >= TILE_ROWS)  // what one or two tiles of four would finish sooner is left to them
    for (; rows - top > 4 && rows - top != 8; top += TILE_ROWS)
      tile<TILE_ROWS, PAIRED>(p, least(top, rows - TILE_ROWS));
  if (rows >= 4) for (; top < rows; top += 4) tile<4, PAIRED>(p, least(top, rows - 4));
  for (; top < rows; top++) tile<1, PAIRED>(p, top);
}

void multiply(const Product& p, Size rows, [[maybe_unused]] bool paired) {
#ifdef BFLOAT16
  if (paired) return tiles<true>(p, rows);
#endif
  tiles<false>(p, rows);
}

// ---- tanh x = e / (e + 2), with e = exp 2x - 1 from a series once 2x is split as n ln 2 + r.

void squash(float* h, Size count) {
  constexpr float WHOLE = 0x1.8p23f;  // adding it rounds to an integer, left in the lowest bits
  for (Size i = 0; i < count; i += LANES) {
    Vector x = -2 * at_least(splat(-10), -at_least(splat(-10), at(h + i)));
    Vector bits = x * 1.44269504f + WHOLE, n = bits - WHOLE;
    Vector r = x - n * 0.693359375f + n * 2.12194440e-4f;  // ln 2 in two parts, the first exact
    Vector series = splat(1.f / 5040), power = (Vector)(((Words)bits + 127) << 23);
    constexpr float TERMS[] = {1.f / 720, 1.f / 120, 1.f / 24, 1.f / 6, 1.f / 2, 1.f};
    UNROLL EACH(k, 6) series = series * r + TERMS[k];
    Vector e = power * (series * r) + (power - 1);
    put(h + i, e / (e + 2));
  }
}

void unsquash(float* g, const float* h, Size count) {
  for (Size i = 0; i < count; i += LANES) put(g + i, at(g + i) * (1 - at(h + i) * at(h + i)));
}

// ---- Layer norm. `z` is a block with two more features: its mean and 1 / its spread.

void normalise(float* z, const float* scale, const float* shift, float* h, Size width, float low) {
  Vector mean[TILE_VECTORS] = {}, square[TILE_VECTORS] = {}, inverse[TILE_VECTORS];
  EACH(f, width) UNROLL EACH(j, TILE_VECTORS) {
    Vector x = at(z + f * BLOCK + j * LANES);
    mean[j] += x, square[j] += x * x;
  }
  UNROLL EACH(j, TILE_VECTORS) {
    put(z + width * BLOCK + j * LANES, mean[j] /= float(width));
    Vector variance = at_least(Vector{}, square[j] / float(width) - mean[j] * mean[j]);
    put(z + (width + 1) * BLOCK + j * LANES, inverse[j] = 1 / root(variance + 1e-6f));
  }
  EACH(f, width) {
    float times = scale[f], plus = shift[f];
    UNROLL EACH(j, TILE_VECTORS) {
      Size i = f * BLOCK + j * LANES;
      put(h + i, at_least(splat(low), (at(z + i) - mean[j]) * inverse[j] * times + plus));
    }
  }
}

// Takes `g` back through the norm, and adds to `sums`: a vector for each scale, then each shift.
void unnormalise(float* g, const float* z, const float* scale, float* sums, Size width) {
  Vector mean[TILE_VECTORS], inverse[TILE_VECTORS];
  Vector level[TILE_VECTORS] = {}, slope[TILE_VECTORS] = {};
  UNROLL EACH(j, TILE_VECTORS) {
    mean[j] = at(z + width * BLOCK + j * LANES);
    inverse[j] = at(z + (width + 1) * BLOCK + j * LANES);
  }
  EACH(f, width) {
    Vector of_scale = at(sums + f * LANES), of_shift = at(sums + (width + f) * LANES);
    UNROLL EACH(j, TILE_VECTORS) {
      Size i = f * BLOCK + j * LANES;
      Vector x = at(g + i), along = x * ((at(z + i) - mean[j]) * inverse[j]);
      of_scale += along, of_shift += x;
      slope[j] += along * scale[f], level[j] += x * scale[f];
    }
    put(sums + f * LANES, of_scale), put(sums + (width + f) * LANES, of_shift);
  }
  UNROLL EACH(j, TILE_VECTORS) level[j] /= float(width), slope[j] *= inverse[j] / float(width);
  EACH(f, width) {
    float times = scale[f];
    UNROLL EACH(j, TILE_VECTORS) {
      Size i = f * BLOCK + j * LANES;
      put(g + i, (at(g + i) * times - level[j] - (at(z + i) - mean[j]) * slope[j]) * inverse[j]);
    }
  }
}

// Adds each feature of the block `x`, times the one feature `by` if given, to a vector of `sums`.
void add_up(const float* x, Size features, const float* by, float* sums, Size stride) {
  Vector factor[TILE_VECTORS];
  UNROLL EACH(j, TILE_VECTORS) factor[j] = by ? at(by + j * LANES) : splat(1);
  EACH(f, features) {
    Vector sum = at(sums + f * stride);
    UNROLL EACH(j, TILE_VECTORS) sum += at(x + f * BLOCK + j * LANES) * factor[j];
    put(sums + f * stride, sum);
  }
}

// Writes the total of each of `count` vectors.
void totals(const float* sums, float* to, Size count) {
  Size f = 0;
  for (; f + LANES <= count; f += LANES) {
    Vector v[LANES];
    UNROLL EACH(k, LANES) v[k] = at(sums + (f + k) * LANES);
    flip<LANES / 2>(v, std::make_integer_sequence<int, LANES>());
    UNROLL EACH(k, LANES - 1) v[0] += v[k + 1];
    put(to + f, v[0]);
  }
  for (; f < count; f++) {
    to[f] = 0;
    EACH(k, LANES) to[f] += sums[f * LANES + k];
  }
}

// ---- The network. Layer `depth` is the output layer.

enum Weight { KERNEL, BIAS, SCALE, SHIFT };

struct Network {
  Size rows, inputs, width, outputs, depth, norm, tanh, bfloat16;  // as in library.py

  Size fan_in(Size layer) const { return layer ? width : inputs; }
  Size fan_out(Size layer) const { return layer < depth ? width : outputs; }
  Size first_weight(Size layer) const { return layer * (norm ? 4 : 2); }
  Size weights() const { return first_weight(depth) + 2; }
  // So few outputs would leave most of a tile idle in the product for the kernel's gradient.
  bool thin(Size layer) const { return 4 * fan_out(layer) <= BLOCK; }
  // The first and last layers are narrow, so rounding them would gain nothing.
  bool paired(Size layer) const {
    return bfloat16 && layer && layer < depth && width % 2 == 0 && !thin(layer);
  }

  // A block's record has the input of each layer, and after a hidden layer's, its `z` if normed.
  Size input_at(Size layer) const {
    return layer ? (inputs + (layer - 1) * width + layer * norm * (width + 2)) * BLOCK : 0;
  }
  Size z_at(Size layer) const { return input_at(layer) + fan_in(layer) * BLOCK; }
  Size record() const { return z_at(depth); }
  Size widest() const { return -least(-inputs, least(-width, -outputs)); }

  // The gradients that are sums over vectors: bias, any scale and shift, and a thin kernel.
  Size vectors(Size layer) const { return norm && layer < depth ? 3 : 1; }
  Size sums(Size layer) const { return (vectors(layer) + thin(layer) * fan_in(layer)) * fan_out(layer); }
  // Those are taken over a strip of blocks at a time, and then over the strips.
  Size strips() const {
    Size products = rows * width * (inputs + (depth - 1) * width + outputs);
    return least(least(blocks_in(rows), 16), 1 + products / 2'000'000);
  }
};

// Hands out parts of a scratch buffer, whose size is found by handing out parts of none.
struct Scratch {
  float* start;
  Size used = 0;
  float* take(Size count) {
    used += blocks_in(count) * BLOCK;
    return start ? start + used - blocks_in(count) * BLOCK : nullptr;
  }
};

struct Layer {
  float* kernel;  // paired
  float* sums;
  // All threads fill these, for each other to read.
  float* inputs;     // paired
  float* panels;     // the gradient of its outputs, as [fan_out / BLOCK][row][BLOCK]
  float* subtotals;  // of the sums, for each strip
};

// A thread's view of the scratch, which has `size` floats for each thread.
struct Space {
  float *block, *other, *pairs;
  Size size;

  Space(const Network& n, bool backward, bool of_weights, float* start, Size thread, Layer* layers) {
    Scratch s{start};
    block = s.take(n.widest() * BLOCK);
    other = s.take(backward ? n.widest() * BLOCK : n.record());
    pairs = s.take(n.bfloat16 * n.width * BLOCK / 2);
    Size rows = of_weights * blocks_in(n.rows) * BLOCK;
    EACH(l, n.depth + 1) {
      Size in = n.fan_in(l), out = n.fan_out(l), paired = n.paired(l);
      layers[l] = {s.take(paired * in * out / 2), s.take(backward * n.sums(l) * LANES),
                   s.take(paired * in * rows / 2), s.take(!n.thin(l) * blocks_in(out) * BLOCK * rows),
                   s.take(of_weights * n.strips() * n.sums(l))};
    }
    size = s.used;
    Size own = thread * size;
    block += own, other += own, pairs += own;
    EACH(l, n.depth + 1) layers[l].kernel += own, layers[l].sums += own;
  }
};

// Settings: the network, and whether to keep records.
// Buffers: x, the weights; y, the records if kept, scratch.
void forward_part(const Size* settings, float* const* buffers, Size thread, Size threads) {
  const Network n = *reinterpret_cast<const Network*>(settings);
  const bool keep = settings[8];
  float *const *weights = buffers + 1, *const *results = weights + n.weights();
  Layer layers[n.depth + 1];
  const Space space(n, false, false, results[1 + keep], thread, layers);
  EACH(l, n.depth) if (n.paired(l))
    pair_rows(weights[n.first_weight(l)], layers[l].kernel, n.width, n.width);

  EACH_IN(block, blocks_in(n.rows), thread, threads) {
    Size top = block * BLOCK, rows = least(BLOCK, n.rows - top);
    float* record = keep ? results[1] + block * n.record() : space.other;
    to_block(buffers[0] + top * n.inputs, record, rows, n.inputs);
    EACH(l, n.depth + 1) {
      float* const* w = weights + n.first_weight(l);
      bool hidden = l < n.depth;
      Product p{w[KERNEL], 1, n.fan_out(l), record + n.input_at(l), n.fan_in(l),
                hidden ? record + n.z_at(l) : space.block};
      p.bias = w[BIAS], p.rectify = hidden && !n.norm && !n.tanh;
      if (n.paired(l)) {
        pair_rows(p.b, space.pairs, n.width, BLOCK);
        p.a = layers[l].kernel, p.b = space.pairs, p.steps /= 2;
      }
      multiply(p, n.fan_out(l), n.paired(l));
      if (!hidden) break;
      float *h = record + n.input_at(l + 1), low = n.tanh ? -__builtin_inff() : 0;
      if (n.norm) normalise(p.c, w[SCALE], w[SHIFT], h, n.width, low);
      if (n.tanh) squash(h, n.width * BLOCK);
    }
    transpose(space.block, BLOCK, results[0] + top * n.outputs, n.outputs, n.outputs, rows);
  }
}

void forward(const Size* settings, float* const* buffers, Crew crew) {
  Size threads = least(crew.size, blocks_in(reinterpret_cast<const Network*>(settings)->rows));
  crew.share_out(threads, [&](Size thread) { forward_part(settings, buffers, thread, threads); });
}

// Notes what one block, with the gradient `g` of layer l's outputs, adds to its weights' gradients.
void note(const Network& n, Size l, const Layer& layer, Size block, const float* input,
          const float* g, float* pairs) {
  Size in = n.fan_in(l), out = n.fan_out(l), steps = BLOCK;
  add_up(g, out, nullptr, layer.sums, LANES);
  if (n.thin(l)) {
    float* sums = layer.sums + n.vectors(l) * out * LANES;
    EACH(f, out) add_up(input, in, g + f * BLOCK, sums + f * LANES, out * LANES);
    return;
  }
  if (n.paired(l)) {
    steps /= 2;
    pair_columns(input, layer.inputs + block * in * steps, in * BLOCK);
    pair_columns(g, pairs, out * BLOCK);
    g = pairs;
  }
  EACH(panel, blocks_in(out)) {
    float* to = layer.panels + (panel * blocks_in(n.rows) + block) * steps * BLOCK;
    Size columns = least(BLOCK, out - panel * BLOCK);
    if (columns < BLOCK) memset(to, 0, sizeof(float) * steps * BLOCK);
    transpose(g + panel * BLOCK * steps, steps, to, BLOCK, columns, steps);
  }
}

// Writes a thread's part of layer l's gradients, from what every block has noted.
void conclude(const Network& n, Size l, const Layer& layer, const float* records,
              float* const* gradients, float* spare, Size thread, Size threads) {
  const Size in = n.fan_in(l), out = n.fan_out(l), sums = n.sums(l), strips = n.strips();
  auto add_strips = [&](Size place, float* __restrict to, Size count) {
    const auto [first, end] = Part(count, thread, threads, BLOCK);
    const float* __restrict from = layer.subtotals + place;
    memcpy(to + first, from + first, 4 * (end - first));
    for (Size strip = 1; strip < strips; strip++)
      for (Size i = first; i < end; i++) to[i] += from[strip * sums + i];
  };
  EACH(k, n.vectors(l)) add_strips(k * out, gradients[BIAS + k], out);
  if (n.thin(l)) return add_strips(n.vectors(l) * out, gradients[KERNEL], in * out);

  const auto [top, end] = Part(in, thread, threads, 4);
  Product p{records + n.input_at(l), BLOCK, 1, nullptr, BLOCK, nullptr};
  p.runs = blocks_in(n.rows), p.a_run = n.record();
  if (n.paired(l)) p.a = layer.inputs, p.a_row = p.steps = BLOCK / 2, p.a_run = in * BLOCK / 2;
  p.a += top * p.a_row;
  EACH(panel, blocks_in(out)) {
    float* to = gradients[KERNEL] + top * out + panel * BLOCK;
    Size columns = least(BLOCK, out - panel * BLOCK);
    p.b = layer.panels + panel * p.runs * p.steps * BLOCK;
    p.c = columns < BLOCK ? spare : to, p.c_row = columns < BLOCK ? BLOCK : out;
    multiply(p, end - top, n.paired(l));
    if (columns < BLOCK) EACH(i, end - top) memcpy(to + i * out, spare + i * BLOCK, 4 * columns);
  }
}

// Takes a block's gradient back through the layers, and on to `of_x` if that is given.
void back_through(const Network& n, Size block, const float* of_y, const float* records,
                  float* const* weights, const Space& space, const Layer* layers, float* of_x,
                  bool of_weights) {
  Size top = block * BLOCK, rows = least(BLOCK, n.rows - top);
  const float* record = records + block * n.record();
  float *g = space.block, *next = space.other;
  to_block(of_y + top * n.outputs, g, rows, n.outputs);
  for (Size l = n.depth; l >= 0; l--) {
    float* const* w = weights + n.first_weight(l);
    const float* input = record + n.input_at(l);
    if (n.norm && l < n.depth)
      unnormalise(g, record + n.z_at(l), w[SCALE], layers[l].sums + n.width * LANES, n.width);
    if (of_weights) note(n, l, layers[l], block, input, g, space.pairs);
    if (!l && !of_x) break;
    Product p{w[KERNEL], n.fan_out(l), 1, g, n.fan_out(l), next};
    p.gate = l && !n.tanh ? input : nullptr;
    if (n.paired(l)) {
      pair_rows(g, space.pairs, n.width, BLOCK);
      p.a = layers[l].kernel, p.b = space.pairs, p.a_row = p.steps = n.width / 2;
    }
    multiply(p, n.fan_in(l), n.paired(l));
    if (l && n.tanh) unsquash(next, input, n.width * BLOCK);
    std::swap(g, next);
  }
  if (of_x) transpose(g, BLOCK, of_x + top * n.inputs, n.inputs, n.inputs, rows);
}

// Settings: the network, and whether the gradients of x and of the weights are wanted.
// Buffers: y's gradient, the records, x, the weights; the gradients that are wanted, scratch.
void backward(const Size* settings, float* const* buffers, Crew crew) {
  const Network n = *reinterpret_cast<const Network*>(settings);
  const bool of_x = settings[8], of_weights = settings[9];
  float *const *weights = buffers + 3, *const *results = weights + n.weights();
  float* scratch = results[of_x + of_weights * n.weights()];
  const Size on_strips = least(crew.size, n.strips());

  crew.share_out(on_strips, [&](Size thread) {
    Layer layers[n.depth + 1];
    const Space space(n, true, of_weights, scratch, thread, layers);
    EACH(l, n.depth) if (n.paired(l))
      pair_columns(weights[n.first_weight(l)], layers[l].kernel, n.width * n.width);
    EACH_IN(strip, n.strips(), thread, on_strips) {
      EACH(l, n.depth + 1) if (of_weights || n.vectors(l) > 1)
        memset(layers[l].sums, 0, sizeof(Vector) * n.sums(l));
      EACH_IN(block, blocks_in(n.rows), strip, n.strips())
        back_through(n, block, buffers[0], buffers[1], weights, space, layers,
                     of_x ? results[0] : nullptr, of_weights);
      if (of_weights) EACH(l, n.depth + 1)
        totals(layers[l].sums, layers[l].subtotals + strip * n.sums(l), n.sums(l));
    }
  });
  if (of_weights) crew.share_out(crew.size, [&](Size thread) {
    Layer layers[n.depth + 1];
    const Space space(n, true, true, scratch, thread, layers);
    EACH(l, n.depth + 1) conclude(n, l, layers[l], buffers[1], results + of_x + n.first_weight(l),
                                  space.block, thread, crew.size);
  });
}

// ---- Steps on each weight. Their settings are the number of arrays, then the size of each.

// Calls `step` with an array's number and a run of its elements. The arrays are shared out end to
// end, so that each of two twins stays with the thread whose cache has it.
template <typename Step>
void over_weights(const Size* settings, Crew crew, const Step& step) {
  Size blocks = 0;
  EACH(a, settings[0]) blocks += blocks_in(settings[1 + a]);
  crew.share_out(crew.size, [&](Size thread) {
    auto [first, end] = Part(blocks, thread, crew.size);
    EACH(a, settings[0]) {
      const Size size = settings[1 + a];
      step(a, -least(0, -first) * BLOCK, least(size, end * BLOCK));
      first -= blocks_in(size), end -= blocks_in(size);
    }
  });
}

// Adam, with Optax's defaults. Buffers: the rate, the count after this step, the gradients; then
// the weights, the first moments and the second moments, which the results overwrite.
void adam(const Size* settings, float* const* buffers, Crew crew) {
  const Size arrays = settings[0];
  const float count = *reinterpret_cast<const int32_t*>(buffers[1]);
  const float rate = *buffers[0] / (1 - __builtin_powf(0.9f, count));
  const float unbias = 1 / (1 - __builtin_powf(0.999f, count));
  over_weights(settings, crew, [=](Size a, Size first, Size end) {
    float* const* results = buffers + 2 + 4 * arrays + a;
    const float* g = buffers[2 + a];
    float *w = *results, *m = results[arrays], *v = results[2 * arrays];
    const float step = rate, scale = unbias;  // copies, which no store can change
    APART for (Size i = first; i < end; i++) {
      m[i] = 0.9f * m[i] + 0.1f * g[i];
      v[i] = 0.999f * v[i] + 0.001f * (g[i] * g[i]);
      w[i] -= step * m[i] / (__builtin_sqrtf(v[i] * scale) + 1e-8f);
    }
  });
}

// Buffers: the share of the way to go, the weights; then their targets, which are overwritten.
void track(const Size* settings, float* const* buffers, Crew crew) {
  over_weights(settings, crew, [=](Size a, Size first, Size end) {
    const float tau = *buffers[0], *w = buffers[1 + a];
    float* target = buffers[1 + 2 * settings[0] + a];
    APART for (Size i = first; i < end; i++) target[i] = tau * w[i] + (1 - tau) * target[i];
  });
}

// ---- Threefry-2x32 with 20 rounds (Salmon et al., 2011), on the counter (0, `count`).

template <typename T>
inline void threefry(const uint32_t* key, T count, T& x, T& y) {
  constexpr int TURNS[] = {13, 15, 26, 6, 17, 29, 16, 24};
  const uint32_t keys[] = {key[0], key[1], key[0] ^ key[1] ^ 0x1bd11bda};
  x = T{} + keys[0], y = count + keys[1];
  UNROLL for (uint32_t group = 1; group <= 5; group++) {
    UNROLL EACH(round, 4) {
      int turn = TURNS[(group - 1) % 2 * 4 + round];
      x += y, y = (y << turn | y >> (32 - turn)) ^ x;
    }
    x += keys[group % 3], y += keys[(group + 1) % 3] + group;
  }
}

// Settings: how many new keys. Buffers: a key, the first counter; the new keys.
void derive(const Size* settings, uint32_t* const* buffers, Crew) {
  uint32_t* keys = buffers[2];
  EACH(i, settings[0])
    threefry<uint32_t>(buffers[0], *buffers[1] + i, keys[2 * i], keys[2 * i + 1]);
}

// Settings: how many words. Buffers: a key; the random words.
void bits(const Size* settings, uint32_t* const* buffers, Crew) {
  Words count, x, y;
  EACH(i, LANES) count[i] = i;
  for (Size i = 0; i < settings[0]; i += LANES, count += LANES) {
    threefry(buffers[0], count, x, y);
    x ^= y;
    if (i + LANES <= settings[0]) memcpy(buffers[1] + i, &x, sizeof x);
    else memcpy(buffers[1] + i, &x, 4 * (settings[0] - i));
  }
}

// ---- XLA's side. Its C interface compiles in a fraction of the time that its C++ one takes.

// The attribute `members` holds this, and then each buffer's elements from one member to the next.
// The other attribute is `settings`.
struct Plan {
  Size members;         // of a population
  Size copies;          // of the operands and then of the results, as for twin networks
  Size across, within;  // the threads that share out all those, and the threads for each
  Size scratch;         // the elements of a last buffer, if there is one, that each thread has
};

// Runs `kernel` for each copy of each member.
template <typename T>
XLA_FFI_Error* serve(XLA_FFI_CallFrame* frame, void (*kernel)(const Size*, T* const*, Crew)) {
  if (auto* asked = frame->extension_start; asked && asked->type == XLA_FFI_Extension_Metadata) {
    XLA_FFI_Metadata* metadata = reinterpret_cast<XLA_FFI_Metadata_Extension*>(asked)->metadata;
    metadata->api_version = {XLA_FFI_Api_Version_STRUCT_SIZE, nullptr, XLA_FFI_API_MAJOR,
                             XLA_FFI_API_MINOR};
    metadata->traits = 0;
    return nullptr;
  }
  auto attribute = [&](int i) {
    return static_cast<const Size*>(static_cast<XLA_FFI_Array*>(frame->attrs.attrs[i])->data);
  };
  const Plan& plan = *reinterpret_cast<const Plan*>(attribute(0));
  const Size* strides = attribute(0) + sizeof plan / sizeof(Size);
  const Size given = frame->args.size, operands = given / plan.copies;
  const Size results = (frame->rets.size - !!plan.scratch) / plan.copies;
  auto buffer = [&](Size i, Size member) {
    void* found = i < given ? frame->args.args[i] : frame->rets.rets[i - given];
    return static_cast<T*>(static_cast<XLA_FFI_Buffer*>(found)->data) + member * strides[i];
  };
  const bool helped = plan.across * plan.within > 1 && !helpers_engaged.exchange(true);
  Crew{plan.across, 0, plan.within, helped}.share_out(plan.across, [&](Size thread) {
    T* buffers[operands + results + 1];
    const Size place = thread * plan.within;
    if (plan.scratch)
      buffers[operands + results] = buffer(given + frame->rets.size - 1, 0) + place * plan.scratch;
    EACH_IN(turn, plan.members * plan.copies, thread, plan.across) {
      const Size member = turn / plan.copies, copy = turn % plan.copies;
      EACH(i, operands) buffers[i] = buffer(copy * operands + i, member);
      EACH(i, results) buffers[operands + i] = buffer(given + copy * results + i, member);
      kernel(attribute(1), buffers, {plan.within, place, 1, helped});
    }
  });
  if (helped) helpers_engaged = false;
  return nullptr;
}

}  // namespace

#define TARGET(name) \
  EXPORT XLA_FFI_Error* ail_##name(XLA_FFI_CallFrame* frame) { return serve(frame, name); }
TARGET(forward)
TARGET(backward)
TARGET(adam)
TARGET(track)
TARGET(derive)
TARGET(bits)

// Writes the floats in a network's records, and in a thread's scratch for a forward pass, for a
// backward pass to x alone, and for one to the weights.
EXPORT void ail_sizes(const Size* settings, Size* sizes) {
  const Network* n = reinterpret_cast<const Network*>(settings);
  Layer layers[n->depth + 1];
  sizes[0] = blocks_in(n->rows) * n->record();
  EACH(pass, 3) sizes[1 + pass] = Space(*n, pass > 0, pass > 1, nullptr, 0, layers).size;
}

// Runs a pass without XLA, for the check that is made when the library is loaded.
EXPORT void ail_pass(bool back, const Size* settings, float* const* buffers) {
  (back ? backward : forward)(settings, buffers, {});
}
