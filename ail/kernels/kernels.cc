// An MLP's forward and backward pass, Adam and threefry, as targets of XLA's FFI.
//
// A batch goes through a network in blocks of BLOCK rows, each stored transposed, as
// [feature][BLOCK]. Vectors therefore run across rows: any width needs no masks, the weights are
// read where they lie, layer norm sums whole vectors, and a block stays in the first cache.
//
// Nothing here allocates, starts a thread or needs the C++ runtime. The build defines LANES (floats
// in a vector), TILE_ROWS and TILE_VECTORS (the sums kept in registers), and perhaps BFLOAT16.

#include <stdint.h>
#include <string.h>

#include <utility>

#include "xla/ffi/api/c_api.h"

#if defined(BFLOAT16) && defined(__ARM_NEON)
#include <arm_neon.h>
#elif defined(BFLOAT16) && defined(__AVX512BF16__)
#include <immintrin.h>
#endif

#define UNROLL _Pragma("GCC unroll 32")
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
  float* inputs;  // paired
  float* panels;  // the gradient of its outputs, as [fan_out / BLOCK][row][BLOCK]
  float* sums;    // vectors that add up to gradients: bias, scale, shift, and a thin kernel
};

struct Space {
  float *block, *other, *pairs;
  Size size;

  Space(const Network& n, bool backward, bool of_weights, float* start, Layer* layers) {
    Scratch s{start};
    block = s.take(n.widest() * BLOCK);
    other = s.take(backward ? n.widest() * BLOCK : n.record());
    pairs = s.take(n.bfloat16 * n.width * BLOCK / 2);
    Size rows = of_weights * blocks_in(n.rows) * BLOCK;
    EACH(l, n.depth + 1) {
      Size in = n.fan_in(l), out = n.fan_out(l), paired = n.paired(l);
      layers[l] = {s.take(paired * in * out / 2), s.take(paired * in * rows / 2),
                   s.take(!n.thin(l) * blocks_in(out) * BLOCK * rows),
                   s.take(backward * (3 + n.thin(l) * in) * out * LANES)};
    }
    size = s.used;
  }
};

// Settings: the network, and whether to keep records.
// Buffers: x, the weights; y, the records if kept, scratch.
void forward(const Size* settings, float* const* buffers) {
  const Network n = *reinterpret_cast<const Network*>(settings);
  const bool keep = settings[8];
  float *const *weights = buffers + 1, *const *results = weights + n.weights();
  Layer layers[n.depth + 1];
  const Space space(n, false, false, results[1 + keep], layers);
  EACH(l, n.depth) if (n.paired(l))
    pair_rows(weights[n.first_weight(l)], layers[l].kernel, n.width, n.width);

  EACH(block, blocks_in(n.rows)) {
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

// Notes what one block, with the gradient `g` of layer l's outputs, adds to its weights' gradients.
void note(const Network& n, Size l, const Layer& layer, Size block, const float* input,
          const float* g, float* pairs) {
  Size in = n.fan_in(l), out = n.fan_out(l), steps = BLOCK;
  add_up(g, out, nullptr, layer.sums, LANES);
  if (n.thin(l)) {
    EACH(f, out) add_up(input, in, g + f * BLOCK, layer.sums + (3 * out + f) * LANES, out * LANES);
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

// Writes layer l's gradients from what every block has noted.
void conclude(const Network& n, Size l, const Layer& layer, const float* records,
              float* const* gradients, float* spare) {
  Size in = n.fan_in(l), out = n.fan_out(l);
  EACH(k, n.norm && l < n.depth ? 3 : 1)
    totals(layer.sums + k * out * LANES, gradients[BIAS + k], out);
  if (n.thin(l)) return totals(layer.sums + 3 * out * LANES, gradients[KERNEL], in * out);
  Product p{records + n.input_at(l), BLOCK, 1, nullptr, BLOCK, nullptr};
  p.runs = blocks_in(n.rows), p.a_run = n.record();
  if (n.paired(l)) p.a = layer.inputs, p.a_row = p.steps = BLOCK / 2, p.a_run = in * BLOCK / 2;
  EACH(panel, blocks_in(out)) {
    float* to = gradients[KERNEL] + panel * BLOCK;
    Size columns = least(BLOCK, out - panel * BLOCK);
    p.b = layer.panels + panel * p.runs * p.steps * BLOCK;
    p.c = columns < BLOCK ? spare : to, p.c_row = columns < BLOCK ? BLOCK : out;
    multiply(p, in, n.paired(l));
    if (columns < BLOCK) EACH(i, in) memcpy(to + i * out, spare + i * BLOCK, 4 * columns);
  }
}

// Settings: the network, and whether the gradients of x and of the weights are wanted.
// Buffers: y's gradient, the records, x, the weights; the gradients that are wanted, scratch.
void backward(const Size* settings, float* const* buffers) {
  const Network n = *reinterpret_cast<const Network*>(settings);
  const bool of_x = settings[8], of_weights = settings[9];
  float *const *weights = buffers + 3, *const *results = weights + n.weights();
  Layer layers[n.depth + 1];
  const Space space(n, true, of_weights, results[of_x + of_weights * n.weights()], layers);
  EACH(l, n.depth + 1) {
    memset(layers[l].sums, 0, sizeof(Vector) * (3 + n.thin(l) * n.fan_in(l)) * n.fan_out(l));
    if (n.paired(l)) pair_columns(weights[n.first_weight(l)], layers[l].kernel, n.width * n.width);
  }

  EACH(block, blocks_in(n.rows)) {
    Size top = block * BLOCK, rows = least(BLOCK, n.rows - top);
    const float* record = buffers[1] + block * n.record();
    float *g = space.block, *next = space.other;
    to_block(buffers[0] + top * n.outputs, g, rows, n.outputs);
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
    if (of_x) transpose(g, BLOCK, results[0] + top * n.inputs, n.inputs, n.inputs, rows);
  }
  if (of_weights) EACH(l, n.depth + 1)
    conclude(n, l, layers[l], buffers[1], results + of_x + n.first_weight(l), space.block);
}

// ---- Adam, with Optax's defaults.

// Settings: the number of arrays, then the size of each.
// Buffers: the rate, the count after this step, the gradients; then the weights, the first moments
// and the second moments, which the results overwrite.
void adam(const Size* settings, float* const* buffers) {
  const Size arrays = settings[0];
  const float count = *reinterpret_cast<const int32_t*>(buffers[1]);
  const float rate = *buffers[0] / (1 - __builtin_powf(0.9f, count));
  const float unbias = 1 / (1 - __builtin_powf(0.999f, count));
  EACH(a, arrays) {
    const Size size = settings[1 + a];
    const float* __restrict g = buffers[2 + a];
    float* const* results = buffers + 2 + 4 * arrays + a;
    float *__restrict w = *results, *__restrict m = results[arrays];
    float* __restrict v = results[2 * arrays];
    EACH(i, size) {
      m[i] = 0.9f * m[i] + 0.1f * g[i];
      v[i] = 0.999f * v[i] + 0.001f * (g[i] * g[i]);
      w[i] -= rate * m[i] / (__builtin_sqrtf(v[i] * unbias) + 1e-8f);
    }
  }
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
void derive(const Size* settings, uint32_t* const* buffers) {
  uint32_t* keys = buffers[2];
  EACH(i, settings[0])
    threefry<uint32_t>(buffers[0], *buffers[1] + i, keys[2 * i], keys[2 * i + 1]);
}

// Settings: how many words. Buffers: a key; the random words.
void bits(const Size* settings, uint32_t* const* buffers) {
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

// Runs `kernel` for each member of a population. The attribute `members` holds their number, then
// for each buffer the elements from one member to the next. The other attribute is `settings`.
template <typename T>
XLA_FFI_Error* serve(XLA_FFI_CallFrame* frame, void (*kernel)(const Size*, T* const*)) {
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
  const Size *members = attribute(0), given = frame->args.size, count = given + frame->rets.size;
  T* buffers[count];
  EACH(member, members[0]) {
    EACH(i, count) {
      void* buffer = i < given ? frame->args.args[i] : frame->rets.rets[i - given];
      buffers[i] = static_cast<T*>(static_cast<XLA_FFI_Buffer*>(buffer)->data);
      buffers[i] += member * members[1 + i];
    }
    kernel(attribute(1), buffers);
  }
  return nullptr;
}

}  // namespace

#define TARGET(name) \
  EXPORT XLA_FFI_Error* ail_##name(XLA_FFI_CallFrame* frame) { return serve(frame, name); }
TARGET(forward)
TARGET(backward)
TARGET(adam)
TARGET(derive)
TARGET(bits)

// Writes the floats in a network's records, and in the scratch of a forward pass, of a backward
// pass to x alone, and of one to the weights.
EXPORT void ail_sizes(const Size* settings, Size* sizes) {
  const Network* n = reinterpret_cast<const Network*>(settings);
  Layer layers[n->depth + 1];
  sizes[0] = blocks_in(n->rows) * n->record();
  EACH(pass, 3) sizes[1 + pass] = Space(*n, pass > 0, pass > 1, nullptr, layers).size;
}

// Runs a pass without XLA, for the check that is made when the library is loaded.
EXPORT void ail_pass(bool back, const Size* settings, float* const* buffers) {
  (back ? backward : forward)(settings, buffers);
}
