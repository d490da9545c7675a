#pragma once

#include "ops/layout.h"
#include "ops/linear.h"

namespace ragward {

// DeBERTa's position terms, by distance (query minus key) from -reach to reach.
struct RelativePositions {
  // How far the CPU kernel's strips run past the longest sequence.
  static constexpr int64_t kMargin = 32;

  at::Tensor keys;     // [heads, 2 * reach + 1, dim]
  at::Tensor queries;  // [heads, dim, 2 * reach + 1]

  // From [2 * reach + 1, heads, dim]. For narrow attention, `dim` counts pairs of bf16 numbers.
  static RelativePositions of(const at::Tensor& keys, const at::Tensor& queries, bool narrow);
};

struct Attention {
  int64_t heads = 0, kv_heads = 0, dim = 0;
  double scale = 0;
  bool causal = false;
  int64_t window = 0;   // keys at this distance or more are hidden; 0 for none
  bool narrow = false;  // the CPU kernel multiplies in bf16: with no gradients, and no earlier batch in view
  RelativePositions relative = {};

  static bool can_narrow(const Placement& placement, Gradients gradients, int64_t dim);

  // Each source holds the queries, keys and values of its rows side by side.
  at::Tensor operator()(const std::vector<at::Tensor>& sources, const std::shared_ptr<Layout>& layout) const;
};

}  // namespace ragward
