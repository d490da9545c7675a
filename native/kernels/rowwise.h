// Kernels over one row of activations.
#pragma once

#include "kernels/simd.h"

namespace ragward::kernels {
namespace {

bool is_zero(const float* x, int64_t count) {
  Ints bits{};
  if (x[0] != 0) return false;
  for (int64_t i = 0; i < count; i += kWidth) bits |= load(x + i, count - i) != 0;
  return sum(__builtin_convertvector(bits, Floats)) == 0;
}

void accumulate(const float* x, int64_t count, float* total) {
  for (int64_t i = 0; i < count; i += kWidth)
    store(total + i, load(total + i, count - i) + load(x + i, count - i), count - i);
}

float dot(const float* x, const float* y, int64_t count) {
  Floats total{};
  for (int64_t i = 0; i < count; i += kWidth) total += load(x + i, count - i) * load(y + i, count - i);
  return sum(total);
}

float reciprocal_rms(const float* x, float mean, float eps, int64_t count) {
  Floats squares{};
  for (int64_t i = 0; i < count; i += kWidth) {
    Floats centred = load(x + i, count - i) - mean;
    if (count - i < kWidth) centred = lane_indices() < static_cast<int32_t>(count - i) ? centred : Floats{};
    squares += centred * centred;
  }
  return 1.f / __builtin_sqrtf(sum(squares) / count + eps);
}

void layer_norm(const float* x, const float* weight, const float* bias, float eps, int64_t count, float* y) {
  Floats total{};
  for (int64_t i = 0; i < count; i += kWidth) total += load(x + i, count - i);
  const float mean = sum(total) / count, factor = reciprocal_rms(x, mean, eps, count);
  for (int64_t i = 0; i < count; i += kWidth) {
    const int64_t n = count - i;
    store(y + i, (load(x + i, n) - mean) * factor * load(weight + i, n) + load(bias + i, n), n);
  }
}

void rms_norm(const float* x, const float* weight, float eps, int64_t count, float* y) {
  const float factor = reciprocal_rms(x, 0.f, eps, count);
  for (int64_t i = 0; i < count; i += kWidth) {
    store(y + i, load(x + i, count - i) * factor * load(weight + i, count - i), count - i);
  }
}

void rms_norm_backward(const float* dy, const float* x, const float* weight, float eps, int64_t count, float* dx) {
  const float factor = reciprocal_rms(x, 0.f, eps, count);
  Floats along{};
  for (int64_t i = 0; i < count; i += kWidth) {
    along += load(dy + i, count - i) * load(weight + i, count - i) * load(x + i, count - i);
  }
  const float pull = sum(along) * factor * factor / count;
  for (int64_t i = 0; i < count; i += kWidth) {
    const int64_t n = count - i;
    store(dx + i, (load(dy + i, n) * load(weight + i, n) - load(x + i, n) * pull) * factor, n);
  }
}

void swiglu(const float* x, int64_t count, float* y) {
  for (int64_t i = 0; i < count; i += kWidth) {
    const Floats gate = load(x + i, count - i);
    store(y + i, gate * sigmoid(gate) * load(x + count + i, count - i), count - i);
  }
}

void geglu(const float* x, int64_t count, float* y) {
  for (int64_t i = 0; i < count; i += kWidth) {
    store(y + i, exact_gelu(load(x + i, count - i)) * load(x + count + i, count - i), count - i);
  }
}

void swiglu_backward(const float* dy, const float* x, int64_t count, float* dx) {
  for (int64_t i = 0; i < count; i += kWidth) {
    const int64_t n = count - i;
    const Floats gate = load(x + i, n), open = sigmoid(gate), d = load(dy + i, n) * open;
    store(dx + i, d * load(x + count + i, n) * (1.f + gate * (1.f - open)), n);
    store(dx + count + i, d * gate, n);
  }
}

void rotate(float* x, const float* cos, const float* sin, float direction, int64_t half) {
  for (int64_t i = 0; i < half; i += kWidth) {
    const int64_t n = half - i;
    const Floats a = load(x + i, n), b = load(x + half + i, n), c = load(cos + i, n), s = load(sin + i, n) * direction;
    store(x + i, a * c - b * s, n);
    store(x + half + i, b * c + a * s, n);
  }
}

}  // namespace
}  // namespace ragward::kernels
