#include "models/decoder.h"

#include <torch/csrc/autograd/autograd.h>

namespace ragward {
namespace {

// Bounds the logits that exist at once.
constexpr size_t kLogitRows = 96;

}  // namespace

Decoder::Decoder(const Spec& spec, const TensorTable& table, const Placement& placement) : device_(placement.device) {
  Weights weights(table, placement, spec.flag("gradients") ? Gradients::inputs : Gradients::none);
  network_ = std::make_unique<DecoderNetwork>(spec, weights);
}

const std::shared_ptr<Pass>& Decoder::pass(int64_t id) const {
  require(passes_.contains(id), "a pass that it does not hold");
  return passes_.at(id);
}

void Decoder::forward(int64_t id, const Batch& batch, const std::vector<int64_t>& parent_passes,
                      const std::vector<int64_t>& parent_sequences, bool track) {
  require(parent_passes.size() == parent_sequences.size(), "parent lists of different lengths");
  std::vector<Pass::Link> parents(parent_passes.size());
  for (size_t i = 0; i < parents.size(); i++) {
    if (parent_passes[i] < 0) continue;
    parents[i] = {pass(parent_passes[i]), parent_sequences[i]};
    require(parents[i].sequence >= 0 && parents[i].sequence < std::ssize(parents[i].pass->rows), "an unknown parent");
  }
  passes_[id] = network_->forward(batch, std::move(parents), track);
}

at::Tensor Decoder::hidden(std::span<const int64_t> passes, std::span<const int64_t> rows) const {
  require(!rows.empty() && passes.size() == rows.size(), "no rows, or rows without a pass");
  std::vector<at::Tensor> runs;
  for (size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
    const at::Tensor& source = pass(passes[begin])->hidden;
    for (; end < rows.size() && passes[end] == passes[begin]; end++) {
      require(rows[end] >= 0 && rows[end] < source.size(0), "a row outside its pass");
    }
    runs.push_back(source.index_select(0, upload(rows.subspan(begin, end - begin), device_)));
  }
  return at::cat(runs);
}

at::Tensor Decoder::score(const Choices& choices) const {
  const size_t count = choices.tokens.size();
  require(count > 0 && choices.passes.size() == count && choices.rows.size() == count, "choices without rows");
  require(all_within(choices.tokens, 0, network_->vocabulary() - 1), "a token that the model does not have");
  std::vector<at::Tensor> scores;
  for (size_t i = 0; i < count;) {
    // Neighbouring choices at one row share its logits.
    std::vector<int64_t> passes, rows, picks;
    for (; i < count; i++) {
      if (rows.empty() || choices.rows[i] != rows.back() || choices.passes[i] != passes.back()) {
        if (rows.size() == kLogitRows) break;
        passes.push_back(choices.passes[i]);
        rows.push_back(choices.rows[i]);
      }
      picks.push_back((std::ssize(rows) - 1) * network_->vocabulary() + choices.tokens[i]);
    }
    const at::Tensor all = network_->logits(hidden(passes, rows)).log_softmax(1);
    scores.push_back(all.flatten().index_select(0, upload(picks, device_)));
  }
  return at::cat(scores);
}

std::vector<float> Decoder::log_probabilities(const Choices& choices) const {
  const at::NoGradGuard no_grad;
  return download(score(choices));
}

std::vector<float> Decoder::gradient_norms(int64_t id, const Choices& choices) const {
  const at::Tensor& embedded = pass(id)->embedded;
  require(embedded.requires_grad(), "a pass that was not tracked");
  const auto gradients = torch::autograd::grad({score(choices).sum()}, {embedded}, {}, /*retain_graph=*/true);
  return download(gradients[0].to(at::kFloat).square().sum(1));
}

std::vector<float> Decoder::sample(const Choices& rows, double temperature, std::vector<float> quantiles) const {
  const at::NoGradGuard no_grad;
  const at::Tensor logits = network_->logits(hidden(rows.passes, rows.rows));
  const at::Tensor fault = logits.amax(1) * 0;  // carries a NaN, which argmax would hide, to download()
  if (temperature == 0) return download(logits.argmax(1) + fault);
  require(quantiles.size() == rows.rows.size(), "too few quantiles");
  const at::Tensor cumulative = (logits / temperature).softmax(1).cumsum(1);
  const at::Tensor targets = at::from_blob(quantiles.data(), {std::ssize(quantiles), 1}, at::kFloat).to(device_);
  return download((cumulative < targets * cumulative.slice(1, -1)).sum(1) + fault);
}

}  // namespace ragward
