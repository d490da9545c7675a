// ModernBERT: pre-norm, rotary positions, gated feed-forward layers, and local attention between the global layers.
#include "models/encoder_body.h"
#include "ops/attention.h"

namespace ragward {
namespace {

struct Layer {
  LayerNorm attention_norm, mlp_norm;
  Linear qkv, attention_out, expand, contract;
  Attention attention;
};

class ModernBert final : public EncoderBody {
 public:
  ModernBert(const Spec& spec, Weights& w)
      : activation_(spec.text("activation")),
        global_(at::tensor(spec.list("frequencies")).to(w.placement().device, at::kFloat)),
        local_(at::tensor(spec.list("localFrequencies")).to(w.placement().device, at::kFloat)) {
    const int64_t hidden = spec.size("hidden"), heads = spec.size("heads"), inner = spec.size("intermediate");
    const double eps = spec.number("eps");
    words_ = w.embedding("embeddings.tok_embeddings", spec.size("vocabulary"), hidden);
    first_norm_ = w.layer_norm("embeddings.norm", hidden, eps);
    last_norm_ = w.layer_norm("final_norm", hidden, eps);
    for (int64_t i = 0; i < spec.size("layers"); i++) {
      const std::string p = "layers." + std::to_string(i) + ".";
      layers_.push_back({
          .attention_norm = i == 0 ? LayerNorm{} : w.layer_norm(p + "attn_norm", hidden, eps),
          .mlp_norm = w.layer_norm(p + "mlp_norm", hidden, eps),
          .qkv = w.linear(p + "attn.Wqkv", 3 * hidden, hidden),
          .attention_out = w.linear(p + "attn.Wo", hidden, hidden),
          .expand = w.linear(p + "mlp.Wi", 2 * inner, hidden),
          .contract = w.linear(p + "mlp.Wo", hidden, inner),
          .attention = {.heads = heads,
                        .kv_heads = heads,
                        .dim = hidden / heads,
                        .scale = 1 / std::sqrt(hidden / heads),
                        .window = static_cast<int64_t>(spec.list("windows").at(i)),
                        .narrow = Attention::can_narrow(w.placement(), w.gradients(), hidden / heads)},
      });
    }
  }

  at::Tensor forward(const Batch& batch, const std::shared_ptr<Layout>& layout, const AfterLayer&) const override {
    const Rotary global(layout->positions(), global_, 1), local(layout->positions(), local_, 1);
    at::Tensor x = first_norm_(words_(upload(batch.ids, global_.device())));
    for (const Layer& layer : layers_) {
      const Attention& attention = layer.attention;
      const at::Tensor qkv = layer.qkv(&layer == &layers_.front() ? x : layer.attention_norm(x));
      const at::Tensor turned = (attention.window ? local : global)(qkv, 2 * attention.heads, attention.dim);
      x = layer.attention_out(attention({turned}, layout), {.residual = x});
      x = layer.contract(gated(layer.expand(layer.mlp_norm(x)), activation_), {.residual = x});
    }
    return last_norm_(x);
  }

 private:
  const std::string activation_;
  const at::Tensor global_, local_;
  Embedding words_;
  LayerNorm first_norm_, last_norm_;
  std::vector<Layer> layers_;
};

}  // namespace

std::unique_ptr<EncoderBody> make_modernbert(const Spec& spec, Weights& weights) {
  return std::make_unique<ModernBert>(spec, weights);
}

}  // namespace ragward
