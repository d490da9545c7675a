#pragma once

#include "models/early_exits.h"

namespace ragward {

// A body under its head. The same network serves inference and training.
class EncoderNetwork {
 public:
  EncoderNetwork(const Spec& spec, Weights& weights);

  void check(const Batch& batch) const;
  // A row for each token, or for each sequence under a sequence head. Without a head, the hidden states.
  at::Tensor forward(const Batch& batch) const;
  bool pools() const { return pooling_ != "none"; }

 private:
  at::Tensor pool(const at::Tensor& hidden, const Layout& layout) const;

  const at::Device device_;
  const int64_t vocabulary_, longest_, types_;
  const std::string pooling_, head_activation_;
  const std::unique_ptr<EncoderBody> body_;
  const EarlyExits exits_;
  Linear dense_, classifier_;
  LayerNorm norm_;
};

}  // namespace ragward
