#include "ops/linear.h"

#include "ops/differentiable.h"
#include "runtime/cpu.h"
#include "runtime/error.h"

namespace ragward {
namespace {

at::Tensor stack_rows(const Tensors& parts, at::ScalarType type) {
  Tensors converted;
  for (const at::Tensor& part : parts) converted.push_back(part.to(type));
  return parts.empty() ? at::Tensor() : parts.size() == 1 ? converted[0] : at::cat(converted);
}

// A backward pass often concerns only some sequences of its batch. The others' rows are zero, and are skipped.
at::Tensor multiply_nonzero_rows(const PackedMatrix& matrix, const at::Tensor& x) {
  const int64_t rows = x.size(0), width = x.size(1);
  const float* data = x.const_data_ptr<float>();
  std::vector<int64_t> live;
  for (int64_t row = 0; row < rows; row++) {
    if (!cpu_kernels().is_zero(data + row * width, width)) live.push_back(row);
  }
  if (live.empty() || std::ssize(live) > rows * 7 / 8) return matrix.multiply(x);
  const at::Tensor index = upload(live, at::kCPU), y = matrix.multiply(x.index_select(0, index));
  return y.new_zeros({rows, y.size(1)}).index_add_(0, index, y);
}

}  // namespace

Linear::Linear(Tensors weights, Tensors biases, const Placement& placement, Gradients gradients)
    : type_(placement.weight_type()) {
  if (gradients == Gradients::weights) {
    weights_ = std::move(weights);
    biases_ = std::move(biases);
    return;
  }
  const at::Tensor weight = stack_rows(weights, weights[0].scalar_type()), bias = stack_rows(biases, at::kFloat);
  if (placement.device.is_cpu()) packed_ = PackedMatrix::pack(weight, bias, placement.precision);
  if (packed_) {
    if (gradients == Gradients::inputs) transposed_ = PackedMatrix::pack(weight.t(), {}, placement.precision);
    return;
  }
  weights_ = {weight.to(placement.device, type_)};
  if (bias.defined()) biases_ = {bias.to(placement.device, type_)};
}

at::Tensor Linear::operator()(const at::Tensor& x, const Epilogue& epilogue) const {
  if (!packed_) {
    at::Tensor y = at::linear(x.to(type_), stack_rows(weights_, type_), stack_rows(biases_, type_));
    if (epilogue.gelu) return at::gelu(y);  // left narrow: only another Linear reads it
    return epilogue.residual.defined() ? epilogue.residual + y : y.to(x.is_cpu() ? at::kFloat : type_);
  }
  require(!tracked(x) || (transposed_ && !epilogue.gelu), "a gradient to take through weights not packed for it");
  const bool has_residual = epilogue.residual.defined();
  return differentiable(
      has_residual ? Tensors{x, epilogue.residual} : Tensors{x},
      [&] { return packed_->multiply(x.contiguous(), epilogue); },
      [transposed = transposed_, has_residual](const at::Tensor& dy) {
        const at::Tensor dx = multiply_nonzero_rows(*transposed, dy);
        return has_residual ? Tensors{dx, dy} : Tensors{dx};
      });
}

}  // namespace ragward
