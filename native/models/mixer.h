#pragma once

#include "models/spec.h"
#include "models/weights.h"
#include "ops/layout.h"

namespace ragward {

// What a layer keeps of one batch, for the batches that continue its sequences. Only that layer knows what is in it.
using LayerState = std::vector<at::Tensor>;

// What every layer knows of the batch going through it.
struct Step {
  std::shared_ptr<Layout> layout;
  Rotary global, local;
  // For each sequence, the source and the index there of the one it continues; source 0 when there is none.
  std::vector<std::pair<int64_t, int64_t>> parents;
};

// The part of a decoder layer that moves information between tokens.
class Mixer {
 public:
  virtual ~Mixer() = default;
  // `states` has this layer's state in each source of the layout. The first is this batch's own, to be filled.
  virtual at::Tensor forward(const at::Tensor& x, const Step& step, const std::vector<LayerState*>& states,
                             const Epilogue& epilogue) const = 0;
};

std::unique_ptr<Mixer> make_self_attention(const Spec& spec, Weights& weights, const std::string& prefix,
                                           int64_t window);
std::unique_ptr<Mixer> make_delta_net(const Spec& spec, Weights& weights, const std::string& prefix);

}  // namespace ragward
