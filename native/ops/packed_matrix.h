#pragma once

#include <ATen/ATen.h>

#include "runtime/placement.h"

namespace ragward {

// What a product does to its result while that is still in registers: gelu?(x W' + bias) + residual.
struct Epilogue {
  bool gelu = false;
  at::Tensor residual = {};
};

// A weight matrix [outputs, inputs] laid out once for the CPU. It takes and gives contiguous fp32 rows.
class PackedMatrix {
 public:
  virtual ~PackedMatrix() = default;
  virtual at::Tensor multiply(const at::Tensor& x, const Epilogue& epilogue = {}) const = 0;

  // Null where ATen's plain product is the best there is.
  static std::shared_ptr<PackedMatrix> pack(const at::Tensor& weight, const at::Tensor& bias, Precision precision);
};

}  // namespace ragward
