#pragma once

#include "ops/layout.h"

namespace ragward {

// DeBERTa's position terms, by distance (query minus key) from -reach to reach.
struct RelativePositions {
  // How far the CPU kernel's strips run past the longest sequence.
  static constexpr int64_t kMargin = 32;

  at::Tensor keys;     // [heads, 2 * reach + 1, dim]
  at::Tensor queries;  // [heads, dim, 2 * reach + 1]
};

struct Attention {
  int64_t heads = 0, kv_heads = 0, dim = 0;
  double scale = 0;
  bool causal = false;
  int64_t window = 0;  // keys at this distance or more are hidden; 0 for none
  RelativePositions relative = {};

  // Each source holds the queries, keys and values of its rows side by side.
  at::Tensor operator()(const std::vector<at::Tensor>& sources, const std::shared_ptr<Layout>& layout) const;
};

}  // namespace ragward
