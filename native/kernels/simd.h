// The widest float vector of the instruction set being compiled, on the compiler's own vector types.
#pragma once

#include <cstdint>
#if defined(__AVX2__)
#include <immintrin.h>
#endif

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

namespace ragward::kernels {
namespace {

#if defined(__AVX512F__)
constexpr int kWidth = 16;
constexpr int kTileVectors = 4;  // 32 registers hold a tile of 6 by 4 vectors
#elif defined(__AVX2__)
constexpr int kWidth = 8;
constexpr int kTileVectors = 2;
#else
constexpr int kWidth = 4;
constexpr int kTileVectors = 2;
#endif
constexpr int kTileRows = 6;

using Floats = float __attribute__((vector_size(4 * kWidth)));
using Ints = int32_t __attribute__((vector_size(4 * kWidth)));

template <class T>
ALWAYS_INLINE T lesser(T a, T b) {
  return a < b ? a : b;
}

template <class T>
ALWAYS_INLINE T greater(T a, T b) {
  return a > b ? a : b;
}

ALWAYS_INLINE Floats splat(float x) { return x - Floats{}; }

template <class T = Floats>
ALWAYS_INLINE T load(const void* from) {
  T value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
ALWAYS_INLINE void store(void* to, T value) {
  __builtin_memcpy(to, &value, sizeof value);
}

// The first `count` lanes; the rest read as zero.
ALWAYS_INLINE Floats load(const float* from, int64_t count) {
  if (count >= kWidth) [[likely]]
    return load(from);
  float lanes[kWidth] = {};
  for (int64_t i = 0; i < count; i++) lanes[i] = from[i];
  return load(lanes);
}

ALWAYS_INLINE void store(float* to, Floats value, int64_t count) {
  if (count >= kWidth) [[likely]]
    return store(to, value);
  float lanes[kWidth];
  store(lanes, value);
  for (int64_t i = 0; i < count; i++) to[i] = lanes[i];
}

ALWAYS_INLINE Ints lane_indices() {
  Ints indices;
  UNROLLED for (int i = 0; i < kWidth; i++) indices[i] = i;
  return indices;
}

template <class Combine>
ALWAYS_INLINE float reduce(Floats x, Combine combine) {
  UNROLLED for (int step = kWidth / 2; step > 0; step /= 2) x = combine(x, __builtin_shuffle(x, lane_indices() ^ step));
  return x[0];
}

ALWAYS_INLINE float sum(Floats x) {
  return reduce(x, [](Floats a, Floats b) { return a + b; });
}

#if defined(__AVX512F__)
ALWAYS_INLINE Floats lesser(Floats a, Floats b) { return _mm512_maskz_min_ps(0xffff, a, b); }
ALWAYS_INLINE Floats greater(Floats a, Floats b) { return _mm512_maskz_max_ps(0xffff, a, b); }
#elif defined(__AVX2__)
ALWAYS_INLINE Floats lesser(Floats a, Floats b) { return _mm256_min_ps(a, b); }
ALWAYS_INLINE Floats greater(Floats a, Floats b) { return _mm256_max_ps(a, b); }
#endif

constexpr float kLog2e = 1.44269504f;

// 2^x for x below 126, to 3e-7. It bottoms out at 2^-60, so that later products stay clear of slow denormals.
ALWAYS_INLINE Floats exp2(Floats x) {
  constexpr float kRounder = 12582912.f;  // adding 1.5 * 2^23 leaves the nearest integer in the low bits
  x = greater(splat(-60.f), x);
  const Floats shifted = x + kRounder;
  const Floats f = x - (shifted - kRounder);
  const Floats p =
      ((((1.3276472e-3f * f + 9.6755413e-3f) * f + 5.5507133e-2f) * f + 2.4022120e-1f) * f + 6.9314697e-1f) * f +
      1.0000001f;
  return p * (Floats)(((Ints)shifted + 127) << 23);
}

ALWAYS_INLINE Floats sigmoid(Floats x) { return 1.f / (1.f + exp2(lesser(splat(60.f), x * -kLog2e))); }

// To fp32's rounding, by formula 7.1.26 of Abramowitz and Stegun for the normal distribution's tail.
ALWAYS_INLINE Floats exact_gelu(Floats x) {
  const Floats size = greater(x, -x), t = 1.f / (1.f + 0.23164189f * size);
  const Floats p = ((((0.5307027f * t - 0.7265760f) * t + 0.7107069f) * t - 0.1422484f) * t + 0.1274148f) * t;
  return greater(x, Floats{}) - size * p * exp2(x * x * (-0.5f * kLog2e));
}

// A minimax fit, within 2.2e-4 of the exact GELU: less than the rounding of the formats that use it.
ALWAYS_INLINE Floats gelu(Floats x) {
  const Floats c = lesser(splat(4.f), greater(splat(-4.f), x));
  const Floats s = c * c;
  Floats p = 2.32966936e-8f * s - 1.62938089e-6f;
  p = (((p * s + 4.86769907e-5f) * s - 8.22390188e-4f) * s + 8.82211760e-3f) * s - 6.47118060e-2f;
  return x * ((p * s + 3.98017773e-1f) * c + 0.5f);
}

}  // namespace
}  // namespace ragward::kernels
