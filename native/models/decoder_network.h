#pragma once

#include "models/batch.h"
#include "models/mixer.h"

namespace ragward {

// One batch that went through a decoder, kept so that it can be continued, scored and differentiated.
struct Pass {
  struct Link {
    std::shared_ptr<Pass> pass;  // null for a sequence that starts here
    int64_t sequence = 0;
  };

  std::vector<Link> parents;  // for each sequence
  std::vector<Rows> rows;
  std::vector<LayerState> states;  // for each layer
  at::Tensor embedded, hidden;
};

// Every supported causal language model, driven by its spec.
class DecoderNetwork {
 public:
  DecoderNetwork(const Spec& spec, Weights& weights);

  // With `track`, the pass can give gradients with respect to its embeddings.
  std::shared_ptr<Pass> forward(const Batch& batch, std::vector<Pass::Link> parents, bool track) const;
  at::Tensor logits(const at::Tensor& hidden) const { return head_(norm_(hidden)).to(at::kFloat); }
  int64_t vocabulary() const { return vocabulary_; }

 private:
  struct Layer {
    RmsNorm before_mixer, after_mixer, before_mlp, after_mlp;
    std::unique_ptr<Mixer> mixer;
    Linear expand, contract;
  };

  Step plan(Pass& pass, std::vector<Pass*>& sources) const;

  const int64_t vocabulary_, longest_;
  const std::string activation_;
  const double embedding_scale_, rotary_magnitude_;
  const at::Tensor frequencies_, local_frequencies_;
  Embedding words_;
  std::vector<Layer> layers_;
  RmsNorm norm_;
  Linear head_;
};

}  // namespace ragward
