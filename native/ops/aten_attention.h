#pragma once

#include "ops/attention.h"

namespace ragward {

// Attention by ATen's own fused operators: on a GPU, and for heads that our CPU kernel does not take.
at::Tensor aten_attention(const Attention& attention, const std::vector<at::Tensor>& sources, Layout& layout);

}  // namespace ragward
