// Operations on each row of activations: one fused kernel on the CPU, ATen elsewhere.
#pragma once

#include <ATen/ATen.h>

#include <string>

namespace ragward {

struct LayerNorm {
  at::Tensor weight, bias;
  double eps = 0;
  at::Tensor operator()(const at::Tensor& x) const;
};

// Normalises each run of weight.numel() numbers. Without a weight it passes x through.
struct RmsNorm {
  at::Tensor weight;
  double eps = 0;
  at::Tensor operator()(const at::Tensor& x) const;
};

// By Hugging Face's name for it.
at::Tensor activate(const at::Tensor& x, const std::string& activation);

// activate(left half of x) * right half.
at::Tensor gated(const at::Tensor& x, const std::string& activation);

// Rotary position embedding for the rows of one batch.
class Rotary {
 public:
  Rotary(const at::Tensor& positions, const at::Tensor& frequencies, double magnitude);

  // Turns the first `heads` heads of each row and leaves the rest, the values, alone.
  at::Tensor operator()(const at::Tensor& qkv, int64_t heads, int64_t dim) const;

 private:
  at::Tensor turn_on_cpu(const at::Tensor& qkv, int64_t heads, int64_t dim, float direction) const;

  at::Tensor cos_, sin_;
};

}  // namespace ragward
