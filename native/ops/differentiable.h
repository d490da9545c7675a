#pragma once

#include <torch/csrc/autograd/custom_function.h>

#include <functional>

namespace ragward {

using Tensors = std::vector<at::Tensor>;

inline bool tracked(const at::Tensor& x) { return x.defined() && x.requires_grad() && at::GradMode::is_enabled(); }

// Gives a kernel a place in autograd's graph. `backward` takes the output's gradient, contiguous, and returns one
// for each input. It captures what it needs, which must not be the output.
at::Tensor differentiable(const Tensors& inputs, const std::function<at::Tensor()>& forward,
                          std::function<Tensors(const at::Tensor&)> backward);

}  // namespace ragward
