#pragma once

#include "models/decoder_network.h"

namespace ragward {

// A causal language model and the passes that its caller holds, by the caller's own numbers for them.
class Decoder {
 public:
  // Rows of passes, and for each the token that might come next.
  struct Choices {
    std::vector<int64_t> passes, rows, tokens;
  };

  Decoder(const Spec& spec, const TensorTable& table, const Placement& placement);

  // Each sequence continues the given sequence of the given pass, or nothing when the pass is -1.
  void forward(int64_t id, const Batch& batch, const std::vector<int64_t>& parent_passes,
               const std::vector<int64_t>& parent_sequences, bool track);
  void release(int64_t id) { passes_.erase(id); }

  std::vector<float> log_probabilities(const Choices& choices) const;
  // For each token of a pass, the squared norm of the gradient of the choices' total log-probability with respect to
  // its embedding.
  std::vector<float> gradient_norms(int64_t id, const Choices& choices) const;
  // A next token for each row: the likeliest at temperature 0, else the one at that row's quantile.
  std::vector<float> sample(const Choices& rows, double temperature, std::vector<float> quantiles) const;

 private:
  const std::shared_ptr<Pass>& pass(int64_t id) const;
  at::Tensor hidden(std::span<const int64_t> passes, std::span<const int64_t> rows) const;
  at::Tensor score(const Choices& choices) const;

  const at::Device device_;
  std::unique_ptr<const DecoderNetwork> network_;
  std::map<int64_t, std::shared_ptr<Pass>> passes_;
};

}  // namespace ragward
