#pragma once

#include "models/encoder_body.h"

namespace ragward {

// Token heads on the lower layers of a tagger. A sequence in which one of them finds nothing skips the layers above.
class EarlyExits {
 public:
  EarlyExits(const Spec& spec, Weights& weights);

  explicit operator bool() const { return !heads_.empty(); }

  // One logit a token, from the head at which its sequence left. With no floors, nothing leaves, and there is a
  // column for each exit and a last one for `top`.
  at::Tensor forward(const EncoderBody& body, const Linear& top, const Batch& batch,
                     const std::shared_ptr<Layout>& layout) const;

 private:
  struct Head {
    Linear linear;
    std::vector<double> floors;  // by token type
  };

  at::Tensor every_head(const EncoderBody&, const Linear& top, const Batch&, const std::shared_ptr<Layout>&) const;

  std::map<int64_t, Head> heads_;  // by the number of layers below
  int64_t pooled_tokens_ = 0;
};

}  // namespace ragward
