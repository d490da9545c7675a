// BERT and its post-norm relatives: DistilBERT, RoBERTa, XLM-R and DeBERTa-v2/v3.
#include "models/encoder_body.h"
#include "ops/attention.h"

namespace ragward {
namespace {

struct Layer {
  Linear qkv, attention_out, expand, contract;
  Attention attention;
  LayerNorm attention_norm, output_norm;
};

// DeBERTa's embedding of each distance from -reach to reach. Far distances share buckets, on a log scale.
at::Tensor distance_embeddings(const Spec& spec, const Weights& weights) {
  const int64_t hidden = spec.size("hidden"), buckets = spec.size("positionBuckets");
  const int64_t farthest = spec.size("relativePositions"), span = buckets > 0 ? buckets : farthest;
  const int64_t reach = spec.size("maxLength") + RelativePositions::kMargin, exact = buckets / 2;
  at::Tensor table = weights.read("encoder.rel_embeddings.weight", {2 * span, hidden}).to(at::kFloat);
  if (spec.flag("normaliseRelative")) {
    const auto read = [&](const char* name) { return weights.read(name, {hidden}).to(at::kFloat); };
    table = LayerNorm{read("encoder.LayerNorm.weight"), read("encoder.LayerNorm.bias"), spec.number("eps")}(table);
  }
  at::Tensor distance = at::arange(-reach, reach + 1, at::kFloat);
  if (buckets > 0) {
    const at::Tensor range = at::full({}, (farthest - 1.0) / exact, at::kFloat).log();
    const at::Tensor far = ((distance.abs().clamp_min(exact) / exact).log() / range * (exact - 1)).ceil() + exact;
    distance = at::where(distance.abs() <= exact, distance, far * distance.sign());
  }
  return table.index_select(0, (distance.to(at::kLong) + span).clamp(0, 2 * span - 1));
}

// The position terms depend on the weights alone, so they are projected once, here.
RelativePositions project_distances(const at::Tensor& distances, const std::string& prefix, const Spec& spec,
                                    const Weights& weights, bool narrow) {
  const int64_t hidden = spec.size("hidden");
  const auto project = [&](const std::string& role) {
    const std::string name = prefix + (spec.flag("sharePositionWeights") ? role : "pos_" + role);
    return at::linear(distances, weights.read(name + ".weight", {hidden, hidden}).to(at::kFloat),
                      weights.read(name + ".bias", {hidden}).to(at::kFloat))
        .view({distances.size(0), spec.size("heads"), -1})
        .to(weights.placement().device, weights.placement().activation_type());
  };
  return RelativePositions::of(project("key"), project("query"), narrow);
}

class Bert final : public EncoderBody {
 public:
  Bert(const Spec& spec, Weights& w)
      : activation_(spec.text("activation")), position_offset_(spec.size("positionOffset")) {
    const int64_t hidden = spec.size("hidden"), heads = spec.size("heads"), inner = spec.size("intermediate");
    const double eps = spec.number("eps");
    const bool relative = spec.flag("relativePositions");
    const bool narrow = Attention::can_narrow(w.placement(), w.gradients(), hidden / heads);
    words_ = w.embedding("embeddings.word_embeddings", spec.size("vocabulary"), hidden);
    if (spec.flag("positions")) {
      positions_ = w.tensor("embeddings.position_embeddings.weight", {spec.size("positions"), hidden});
    }
    if (spec.flag("types")) types_ = w.tensor("embeddings.token_type_embeddings.weight", {spec.size("types"), hidden});
    norm_ = w.layer_norm("embeddings.LayerNorm", hidden, eps);
    const at::Tensor distances = relative ? distance_embeddings(spec, w) : at::Tensor();
    for (int64_t i = 0; i < spec.size("layers"); i++) {
      const std::string p = "encoder.layer." + std::to_string(i) + ".", self = p + "attention.self.";
      layers_.push_back({
          .qkv = w.linear({{self + "query", hidden}, {self + "key", hidden}, {self + "value", hidden}}, hidden),
          .attention_out = w.linear(p + "attention.output.dense", hidden, hidden),
          .expand = w.linear(p + "intermediate.dense", inner, hidden),
          .contract = w.linear(p + "output.dense", hidden, inner),
          .attention = {.heads = heads,
                        .kv_heads = heads,
                        .dim = hidden / heads,
                        .scale = 1 / std::sqrt((relative ? 3.0 : 1.0) * hidden / heads),
                        .narrow = narrow,
                        .relative =
                            relative ? project_distances(distances, self, spec, w, narrow) : RelativePositions{}},
          .attention_norm = w.layer_norm(p + "attention.output.LayerNorm", hidden, eps),
          .output_norm = w.layer_norm(p + "output.LayerNorm", hidden, eps),
      });
    }
    if (spec.flag("convolution")) {
      const at::Tensor kernel = w.read("encoder.conv.conv.weight", {hidden, hidden, spec.size("convolution")});
      convolution_ = {kernel.to(w.placement().device, w.placement().activation_type()),
                      w.tensor("encoder.conv.conv.bias", {hidden}), spec.text("convolutionActivation"),
                      w.layer_norm("encoder.conv.LayerNorm", hidden, eps)};
    }
  }

  at::Tensor forward(const Batch& batch, const std::shared_ptr<Layout>& whole,
                     const AfterLayer& after_layer) const override {
    const at::Tensor embedded = embed(batch, *whole);
    Running running{embedded, whole};
    auto& [x, layout] = running;
    for (int64_t i = 0; i < std::ssize(layers_) && x.size(0) > 0; i++) {
      const Layer& layer = layers_[i];
      x = layer.attention_norm(layer.attention_out(layer.attention({layer.qkv(x)}, layout), {.residual = x}));
      const at::Tensor inner =
          activation_ == "gelu" ? layer.expand(x, {.gelu = true}) : activate(layer.expand(x), activation_);
      x = layer.output_norm(layer.contract(inner, {.residual = x}));
      if (convolution_ && i == 0) x = convolution_->norm(x + convolve(embedded, batch));
      if (after_layer) after_layer(i + 1, running);
    }
    return x;
  }

 private:
  // The largest DeBERTa-v2 models add this beside their first layer.
  struct Convolution {
    at::Tensor kernel, bias;
    std::string activation;
    LayerNorm norm;
  };

  at::Tensor embed(const Batch& batch, const Layout& layout) const {
    const at::Device device = layout.positions().device();
    at::Tensor x = words_(upload(batch.ids, device));
    if (positions_.defined()) x.add_(positions_.index_select(0, layout.positions() + position_offset_));
    if (types_.defined()) {
      std::vector<int64_t> types;
      for (size_t i = 0; i < batch.types.size(); i++) types.insert(types.end(), batch.lengths[i], batch.types[i]);
      x.add_(types_.index_select(0, upload(types, device)));
    }
    return norm_(x);
  }

  at::Tensor convolve(const at::Tensor& x, const Batch& batch) const {
    const auto& [kernel, bias, activation, norm] = *convolution_;
    std::vector<at::Tensor> parts = x.split_with_sizes(batch.lengths);
    for (at::Tensor& part : parts) part = at::conv1d(part.t(), kernel, bias, 1, "same").t();
    return activate(at::cat(parts), activation);
  }

  const std::string activation_;
  const int64_t position_offset_;
  Embedding words_;
  at::Tensor positions_, types_;
  LayerNorm norm_;
  std::vector<Layer> layers_;
  std::optional<Convolution> convolution_;
};

}  // namespace

std::unique_ptr<EncoderBody> make_bert(const Spec& spec, Weights& weights) {
  return std::make_unique<Bert>(spec, weights);
}

}  // namespace ragward
