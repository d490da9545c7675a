// Products with packed int8 or bf16 weights. oneDNN's int8 operators scale a whole batch by one number, which would
// let one caller's text move another's score; here every row has its own scale.
#pragma once

#include "kernels/bf16_pairs.h"
#include "kernels/kernels.h"
#include "kernels/simd.h"

namespace ragward::kernels {
namespace {

constexpr int kPanel = kTileVectors * kWidth;

struct Int8 {
  using Sum = Ints;
#if defined(__AVX512F__)
  static constexpr Packing kPacking{kPanel, 4, 1};
  static ALWAYS_INLINE Sum dot(Sum sum, Ints x, Ints w) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(x), "v"(w));  // GCC spills the sums round the intrinsic
    return sum;
  }
  static ALWAYS_INLINE void store_codes(char* to, Ints codes) {
    store(to, _mm512_maskz_cvtepi32_epi8(0xffff, (__m512i)codes));
  }
#else
  // AVX2's byte product saturates, so the same codes are held as 16-bit integers.
  static constexpr Packing kPacking{kPanel, 2, 2};
  static ALWAYS_INLINE Sum dot(Sum sum, Ints x, Ints w) {
    const Ints pairs = (Ints)_mm256_madd_epi16((__m256i)x, (__m256i)w);
    asm("vpaddd %1, %0, %0" : "+x"(sum) : "x"(pairs));
    return sum;
  }
  static ALWAYS_INLINE void store_codes(char* to, Ints codes) {
    store(to, _mm_packs_epi32(_mm256_castsi256_si128((__m256i)codes), _mm256_extracti128_si256((__m256i)codes, 1)));
  }
#endif

  static RowScale encode(const float* x, int64_t count, char* out, int64_t lanes) {
    Floats low[2]{}, high[2]{};
    for (int64_t i = 0; i < count; i += 2 * kWidth) {
      UNROLLED for (int j = 0; j < 2; j++) {
        const Floats values = load(x + i + j * kWidth, count - i - j * kWidth);
        low[j] = lesser(low[j], values);
        high[j] = greater(high[j], values);
      }
    }
    const float offset = reduce(lesser(low[0], low[1]), [](Floats a, Floats b) { return lesser(a, b); });
    const float top = reduce(greater(high[0], high[1]), [](Floats a, Floats b) { return greater(a, b); });
    const float scale = greater(top - offset, 1e-20f) / 255.f;
    const float factor = 1.f / scale, shift = 0.5f - offset * factor;
    for (int64_t i = 0; i < lanes * kPacking.group; i += kWidth) {
      store_codes(out + i * kPacking.element_bytes,
                  __builtin_convertvector(load(x + i, count - i) * factor + shift, Ints));
    }
    return {scale, offset};
  }

  static ALWAYS_INLINE Floats finish(Sum sum, const Product& p, int64_t row, int column) {
    const RowScale r = p.row_scales[row];
    return __builtin_convertvector(sum, Floats) * (r.scale * load(p.column_scales + column)) +
           (r.offset * load(p.column_sums + column) + load(p.bias + column));
  }
};

#if defined(__AVX512BF16__)
struct Bf16 {
  using Sum = Floats;
  static constexpr Packing kPacking{kPanel, 2, 2};

  static ALWAYS_INLINE Sum dot(Sum sum, Ints x, Ints w) { return add_pair_products(sum, (Floats)x, (Floats)w); }

  static RowScale encode(const float* x, int64_t count, char* out, int64_t lanes) {
    for (int64_t i = 0; i < 2 * lanes; i += 2 * kWidth) {
      store(out + 2 * i, pair_along(load(x + i, count - i), load(x + i + kWidth, count - i - kWidth)));
    }
    return {1.f, 0.f};
  }

  static ALWAYS_INLINE Floats finish(Sum sum, const Product& p, int64_t, int column) {
    return sum + load(p.bias + column);
  }
};
#endif

// `ahead` walks over the next panel, so that it is in the cache when its turn comes.
template <class F, int Rows>
ALWAYS_INLINE void product_tile(const Product& p, int64_t first, const char*& ahead, int64_t ahead_step) {
  typename F::Sum sums[Rows][kTileVectors];
  UNROLLED for (int r = 0; r < Rows; r++) UNROLLED for (int c = 0; c < kTileVectors; c++) sums[r][c] =
      typename F::Sum{};
  const int64_t stride = 4 * p.lanes;
  const char *x = p.x + first * stride, *w = p.panel;
  for (const char* end = x + stride; x < end; x += 4, w += 4 * kPanel, ahead += ahead_step) {
    Ints weights[kTileVectors];
    UNROLLED for (int c = 0; c < kTileVectors; c++) weights[c] = load<Ints>(w + 4 * kWidth * c);
    __builtin_prefetch(ahead, 0, 2);
    UNROLLED for (int r = 0; r < Rows; r++) {
      const Ints lane = load<int32_t>(x + r * stride) - Ints{};
      UNROLLED for (int c = 0; c < kTileVectors; c++) sums[r][c] = F::dot(sums[r][c], lane, weights[c]);
    }
  }
  if (p.columns == kPanel) [[likely]] {
    UNROLLED for (int r = 0; r < Rows; r++) {
      Floats y[kTileVectors];
      const int64_t at = (first + r) * p.y_stride;
      UNROLLED for (int c = 0; c < kTileVectors; c++) y[c] = F::finish(sums[r][c], p, first + r, c * kWidth);
      if (p.gelu) UNROLLED for (int c = 0; c < kTileVectors; c++) y[c] = gelu(y[c]);
      if (p.residual) UNROLLED for (int c = 0; c < kTileVectors; c++) y[c] += load(p.residual + at + c * kWidth);
      UNROLLED for (int c = 0; c < kTileVectors; c++) store(p.y + at + c * kWidth, y[c]);
    }
    return;
  }
  typename F::Sum spilled[Rows][kTileVectors];
  UNROLLED for (int r = 0; r < Rows; r++) UNROLLED for (int c = 0; c < kTileVectors; c++) spilled[r][c] = sums[r][c];
  for (int r = 0; r < Rows; r++) {
    for (int column = 0; column < p.columns; column += kWidth) {
      const int64_t at = (first + r) * p.y_stride + column;
      Floats y = F::finish(spilled[r][column / kWidth], p, first + r, column);
      if (p.gelu) y = gelu(y);
      if (p.residual) y += load(p.residual + at, p.columns - column);
      store(p.y + at, y, p.columns - column);
    }
  }
}

template <class F>
void multiply(const Product& product) {
  const Product p = product;  // a copy that stores to y cannot alias
  const char* ahead = p.panel + 4 * kPanel * p.lanes;
  const int64_t tiles = (p.rows + kTileRows - 1) / kTileRows;
  const int64_t step = lesser<int64_t>(64, (4 * kPanel + tiles - 1) / tiles);
  int64_t row = 0;
  for (; row + kTileRows <= p.rows; row += kTileRows) product_tile<F, kTileRows>(p, row, ahead, step);
  if (row + 4 <= p.rows) product_tile<F, 4>(p, row, ahead, step), row += 4;
  if (row + 2 <= p.rows) product_tile<F, 2>(p, row, ahead, step), row += 2;
  if (row < p.rows) product_tile<F, 1>(p, row, ahead, step);
}

template <class F>
constexpr Format kFormat{F::kPacking, F::encode, multiply<F>};

}  // namespace
}  // namespace ragward::kernels
