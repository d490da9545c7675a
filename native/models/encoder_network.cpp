#include "models/encoder_network.h"

namespace ragward {

EncoderNetwork::EncoderNetwork(const Spec& spec, Weights& weights)
    : device_(weights.placement().device),
      vocabulary_(spec.size("vocabulary")),
      longest_(spec.size("maxLength")),
      types_(std::max<int64_t>(1, spec.size("types"))),
      pooling_(spec.text("pooling")),
      head_activation_(spec.text("headActivation")),
      body_(spec.text("family") == "modernbert" ? make_modernbert(spec, weights) : make_bert(spec, weights)),
      exits_(spec, weights) {
  const int64_t hidden = spec.size("hidden"), labels = spec.size("labels");
  if (labels == 0) return;
  if (head_activation_ != "none") dense_ = weights.exact_linear("head.dense", hidden, hidden);
  if (weights.has("head.norm.weight")) norm_ = weights.layer_norm("head.norm", hidden, spec.number("eps"));
  classifier_ = weights.exact_linear("classifier", labels, hidden);
}

void EncoderNetwork::check(const Batch& batch) const {
  batch.check(vocabulary_, longest_);
  require(batch.types.size() == batch.lengths.size() && all_within(batch.types, 0, types_ - 1),
          "an unknown token type");
}

at::Tensor EncoderNetwork::forward(const Batch& batch) const {
  const auto layout = Layout::of_lengths(batch.lengths, device_);
  if (exits_) return exits_.forward(*body_, classifier_, batch, layout);
  at::Tensor x = pool(body_->forward(batch, layout), *layout);
  if (dense_) x = activate(dense_(x), head_activation_);
  if (norm_.weight.defined()) x = norm_(x);
  return classifier_ ? classifier_(x) : x;
}

at::Tensor EncoderNetwork::pool(const at::Tensor& hidden, const Layout& layout) const {
  if (pooling_ == "none") return hidden;
  if (pooling_ == "first") return hidden.index_select(0, layout.first_rows());
  std::vector<at::Tensor> means;
  for (const Sequence& sequence : layout.sequences()) {
    means.push_back(hidden.narrow(0, sequence.own().begin, sequence.own().count).mean(0));
  }
  return at::stack(means);
}

}  // namespace ragward
