// The CPU kernels, as plain functions over raw memory. They are compiled once per instruction set, so they include
// neither ATen nor the standard containers: the linker would be free to keep an AVX-512 copy of any inline function.
#pragma once

#include <cstdint>

namespace ragward::kernels {

// How one number format lays out its weights: panels of `panel` outputs, in which `group` neighbouring inputs of
// `element_bytes` each fill a 32-bit lane.
struct Packing {
  int panel;
  int group;
  int element_bytes;
};

// What undoes a row's quantisation: value = scale * code + offset.
struct RowScale {
  float scale;
  float offset;
};

// One panel of a product, y = gelu?(x W + bias) + residual.
struct Product {
  const char* x;  // encoded rows, each of `lanes` 32-bit lanes
  const RowScale* row_scales;
  int64_t rows;
  int64_t lanes;
  const char* panel;
  const float* column_scales;
  const float* column_sums;  // of the dequantised weights
  const float* bias;
  int columns;  // that exist in this panel
  bool gelu;
  const float* residual;  // may be null
  float* y;
  int64_t y_stride;
};

struct Format {
  Packing packing;
  // Writes `lanes` lanes, a multiple of 16.
  RowScale (*encode)(const float* x, int64_t count, char* out, int64_t lanes);
  void (*multiply)(const Product&);
};

// DeBERTa's position terms for one head, by distance (query minus key) from -reach to reach.
struct RelativeHead {
  const float* keys;     // [2 * reach + 1, dim]
  const float* queries;  // [dim, 2 * reach + 1]
  int64_t reach;
};

// One key-value head of one sequence. The queries are the last of the keys' positions.
struct Head {
  const float* q;  // `group` query heads side by side
  int64_t q_stride;
  int64_t queries;
  int64_t group;
  const float* k;  // as AttentionFormat::stage left them
  const float* v;
  int64_t keys;
  int64_t dim;
  float scale;
  bool causal;
  int64_t window;                // keys at this distance or more are hidden; 0 for none
  const RelativeHead* relative;  // may be null
  int64_t out_stride;
  float* scratch;  // attention_scratch() floats
};

struct KeyRows {
  const float* k;
  const float* v;
  int64_t stride;
  int64_t count;
};

struct AttentionFormat {
  // Copies one head's keys and values to where they lie close together, in at most [count, dim] floats each.
  void (*stage)(const KeyRows&, int64_t dim, float* k, float* v);
  void (*attend)(const Head&, float* out);
};

struct HeadGradients {
  const float* out;
  float* q;  // laid out like Head::q
  float* k;  // [keys, dim], added to
  float* v;
};

inline constexpr int64_t kQueryBlock = 64;
inline constexpr int64_t kHeadMultiple = 16;

constexpr int64_t attention_scratch(int64_t keys, int64_t dim) { return kQueryBlock * (2 * keys + 5 * dim + 160); }

struct Table {
  const Format* int8;  // null where the instruction set has none
  const Format* bf16;
  AttentionFormat attention;
  AttentionFormat bf16_attention;  // empty where there is none. Its heads are multiples of 2 * kHeadMultiple
  void (*attend_backward)(const Head&, const HeadGradients&);
  bool (*is_zero)(const float* x, int64_t count);
  void (*accumulate)(const float* x, int64_t count, float* total);
  float (*dot)(const float* x, const float* y, int64_t count);
  void (*layer_norm)(const float* x, const float* weight, const float* bias, float eps, int64_t count, float* y);
  void (*rms_norm)(const float* x, const float* weight, float eps, int64_t count, float* y);
  void (*rms_norm_backward)(const float* dy, const float* x, const float* weight, float eps, int64_t count, float* dx);
  // x holds `count` gates, then `count` values.
  void (*geglu)(const float* x, int64_t count, float* y);
  void (*swiglu)(const float* x, int64_t count, float* y);
  void (*swiglu_backward)(const float* dy, const float* x, int64_t count, float* dx);
  // Turns the pairs (x[i], x[half + i]), in place. A direction of -1 undoes it.
  void (*rotate)(float* x, const float* cos, const float* sin, float direction, int64_t half);
};

extern const Table baseline, avx2, avx512;

}  // namespace ragward::kernels
