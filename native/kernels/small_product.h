// Products of the small matrices inside attention, where a library call would cost more than the arithmetic.
#pragma once

#include "kernels/simd.h"

namespace ragward::kernels {
namespace {

// The left operand is read a number at a time, so any strides will do and a transpose is free.
struct Strided {
  const float* data;
  int64_t row_stride;
  int64_t column_stride;
};

// c[m, n] = a[m, k] b[k, n], or += when `add` is set. n is a multiple of the vector width, and k counts lanes.
struct SmallProduct {
  Strided a;
  const float* b;
  int64_t b_stride;
  float* c;
  int64_t c_stride;
  int64_t m, n, k;
  bool add = false;
};

template <class Lanes, int Rows, int Vectors>
ALWAYS_INLINE void small_tile(const SmallProduct& p, int64_t row, int64_t column) {
  Floats sums[Rows][Vectors];
  float* c = p.c + row * p.c_stride + column;
  UNROLLED for (int r = 0; r < Rows; r++) {
    UNROLLED for (int v = 0; v < Vectors; v++) sums[r][v] = p.add ? load(c + r * p.c_stride + v * kWidth) : Floats{};
  }
  const float *a = p.a.data + row * p.a.row_stride, *b = p.b + column;
  for (int64_t i = 0; i < p.k; i++, a += p.a.column_stride, b += p.b_stride) {
    Floats right[Vectors];
    UNROLLED for (int v = 0; v < Vectors; v++) right[v] = load(b + v * kWidth);
    UNROLLED for (int r = 0; r < Rows; r++) {
      const Floats left = splat(a[r * p.a.row_stride]);
      UNROLLED for (int v = 0; v < Vectors; v++) sums[r][v] = Lanes::add_products(sums[r][v], left, right[v]);
    }
  }
  UNROLLED for (int r = 0; r < Rows; r++) {
    UNROLLED for (int v = 0; v < Vectors; v++) store(c + r * p.c_stride + v * kWidth, sums[r][v]);
  }
}

template <class Lanes, int Vectors>
void small_columns(const SmallProduct& product, int64_t column) {
  const SmallProduct p = product;
  constexpr int kRows = 2 * Vectors <= kTileVectors ? 8 : kTileRows;
  int64_t row = 0;
  for (; row + kRows <= p.m; row += kRows) small_tile<Lanes, kRows, Vectors>(p, row, column);
  if (row + 4 <= p.m) small_tile<Lanes, 4, Vectors>(p, row, column), row += 4;
  if (row + 2 <= p.m) small_tile<Lanes, 2, Vectors>(p, row, column), row += 2;
  if (row < p.m) small_tile<Lanes, 1, Vectors>(p, row, column);
}

template <class Lanes>
void small_product(const SmallProduct& p) {
  int64_t column = 0;
  for (; column + kTileVectors * kWidth <= p.n; column += kTileVectors * kWidth)
    small_columns<Lanes, kTileVectors>(p, column);
  for (; column + 2 * kWidth <= p.n; column += 2 * kWidth) small_columns<Lanes, 2>(p, column);
  if (column < p.n) small_columns<Lanes, 1>(p, column);
}

// to[column, row] = from[row, column], for one square of the vector width.
ALWAYS_INLINE void transpose_square(const float* from, int64_t from_stride, float* to, int64_t to_stride) {
  const Ints low = (lane_indices() >> 1) + (lane_indices() & 1) * kWidth, high = low + kWidth / 2;
  Floats rows[kWidth], mixed[kWidth];
  UNROLLED for (int r = 0; r < kWidth; r++) rows[r] = load(from + r * from_stride);
  UNROLLED for (int round = 1; round < kWidth; round *= 2) {
    UNROLLED for (int r = 0; r < kWidth / 2; r++) {
      mixed[2 * r] = __builtin_shuffle(rows[r], rows[r + kWidth / 2], low);
      mixed[2 * r + 1] = __builtin_shuffle(rows[r], rows[r + kWidth / 2], high);
    }
    UNROLLED for (int r = 0; r < kWidth; r++) rows[r] = mixed[r];
  }
  UNROLLED for (int r = 0; r < kWidth; r++) store(to + r * to_stride, rows[r]);
}

}  // namespace
}  // namespace ragward::kernels
