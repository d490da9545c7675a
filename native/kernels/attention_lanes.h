// What a 32-bit lane of attention's operands holds: one float, or two bf16 numbers.
#pragma once

#include "kernels/bf16_pairs.h"
#include "kernels/kernels.h"

namespace ragward::kernels {
namespace {

struct Singles {
  static constexpr int kNumbers = 1;

  static ALWAYS_INLINE Floats add_products(Floats sum, Floats a, Floats b) { return sum + a * b; }
  static ALWAYS_INLINE Floats read(const float* from, float factor) { return load(from) * factor; }

  // Turns one strip of scores, `keys` rows of it, into 2^(score - top). Returns their sum.
  static ALWAYS_INLINE Floats exponentiate(float* p, int64_t keys, Floats top) {
    Floats total{};
    for (const float* end = p + keys * kQueryBlock; p < end; p += kQueryBlock) {
      const Floats weight = exp2(load(p) - top);
      store(p, weight);
      total += weight;
    }
    return total;
  }

  static void stage(const KeyRows& from, int64_t dim, float* k, float* v) {
    const auto [first_key, first_value, stride, count] = from;
    for (int64_t key = 0; key < count; key++) {
      for (int64_t i = 0; i < dim; i += kWidth) {
        store(k + key * dim + i, load(first_key + key * stride + i));
        store(v + key * dim + i, load(first_value + key * stride + i));
      }
    }
  }
};

#if defined(__AVX512BF16__)
struct Pairs {
  static constexpr int kNumbers = 2;

  static ALWAYS_INLINE Floats add_products(Floats sum, Floats a, Floats b) { return add_pair_products(sum, a, b); }
  static ALWAYS_INLINE Floats read(const float* from, float factor) {
    return pair_along(load(from) * factor, load(from + kWidth) * factor);
  }

  // Two keys end up in each row. The sum is of the weights as they were rounded, so the rounding has no bias.
  static ALWAYS_INLINE Floats exponentiate(float* p, int64_t keys, Floats top) {
    const Floats ones = pair_along(splat(1.f), splat(1.f));
    Floats total{};
    for (int64_t key = 0; key < keys; key += 2) {
      const float* scores = p + key * kQueryBlock;
      const Floats second = key + 1 < keys ? rough_exp2(load(scores + kQueryBlock) - top) : Floats{};
      const Floats weights = truncate_across(rough_exp2(load(scores) - top), second);
      store(p + key / 2 * kQueryBlock, weights);
      total = add_pair_products(total, weights, ones);
    }
    return total;
  }

  // Keys are paired along their dimensions, and values across neighbouring keys.
  static void stage(const KeyRows& from, int64_t dim, float* k, float* v) {
    const auto [first_key, first_value, stride, count] = from;
    for (int64_t key = 0; key < count; key++) {
      const float *keys = first_key + key * stride, *values = first_value + key * stride;
      for (int64_t i = 0; i < dim; i += 2 * kWidth) store(k + (key * dim + i) / 2, read(keys + i, 1.f));
      for (int64_t i = 0; i < dim && key % 2 == 0; i += kWidth) {
        const Floats next = key + 1 < count ? load(values + stride + i) : Floats{};
        store(v + key / 2 * dim + i, pair_across(load(values + i), next));
      }
    }
  }
};
#endif

}  // namespace
}  // namespace ragward::kernels
