#pragma once

#include "models/batch.h"
#include "models/spec.h"
#include "models/weights.h"
#include "ops/layout.h"

namespace ragward {

// The layers of one encoder family, from token ids to a hidden state for each.
class EncoderBody {
 public:
  virtual ~EncoderBody() = default;
  virtual at::Tensor forward(const Batch& batch, const std::shared_ptr<Layout>& layout) const = 0;
};

std::unique_ptr<EncoderBody> make_bert(const Spec& spec, Weights& weights);
std::unique_ptr<EncoderBody> make_modernbert(const Spec& spec, Weights& weights);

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
  Linear dense_, classifier_;
  LayerNorm norm_;
};

}  // namespace ragward
