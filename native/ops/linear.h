#pragma once

#include "ops/packed_matrix.h"

namespace ragward {

// Which gradients a model must give.
enum class Gradients { none, inputs, weights };

// The one seam between the architectures and their kernels: packed on the CPU, plain ATen on a GPU and in training.
class Linear {
 public:
  Linear() = default;
  // The weights are stacked into one product. There may be no biases.
  Linear(std::vector<at::Tensor> weights, std::vector<at::Tensor> biases, const Placement& placement,
         Gradients gradients);

  at::Tensor operator()(const at::Tensor& x, const Epilogue& epilogue = {}) const;

  explicit operator bool() const { return packed_ || !weights_.empty(); }

 private:
  std::shared_ptr<PackedMatrix> packed_, transposed_;
  std::vector<at::Tensor> weights_, biases_;
  at::ScalarType type_ = at::kFloat;
};

}  // namespace ragward
