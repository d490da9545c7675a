// Causal grouped-query attention. Its state is the batch's queries, keys and values.
#include "models/mixer.h"
#include "ops/attention.h"

namespace ragward {
namespace {

class SelfAttention final : public Mixer {
 public:
  SelfAttention(const Spec& spec, Weights& w, const std::string& p, int64_t window)
      : attention_{.heads = spec.size("heads"),
                   .kv_heads = spec.size("kvHeads"),
                   .dim = spec.size("headDim"),
                   .scale = spec.number("attentionScale"),
                   .causal = true,
                   .window = window},
        gated_(spec.flag("gatedAttention")) {
    const int64_t hidden = spec.size("hidden"), dim = attention_.dim;
    const int64_t queries = attention_.heads * dim, keys = attention_.kv_heads * dim;
    qkv_ = w.has(p + "qkv_proj.weight")
               ? w.linear(p + "qkv_proj", queries + 2 * keys, hidden)
               : w.linear({{p + "q_proj", gated_ ? 2 * queries : queries}, {p + "k_proj", keys}, {p + "v_proj", keys}},
                          hidden);
    out_ = w.linear(p + "o_proj", hidden, queries);
    if (spec.flag("normaliseHeads")) {
      q_norm_ = w.rms_norm(p + "q_norm", dim, spec.number("eps"), spec.number("normOffset"));
      k_norm_ = w.rms_norm(p + "k_norm", dim, spec.number("eps"), spec.number("normOffset"));
    }
  }

  at::Tensor forward(const at::Tensor& x, const Step& step, const std::vector<LayerState*>& states,
                     const Epilogue& epilogue) const override {
    const Attention& a = attention_;
    at::Tensor qkv = qkv_(x), gate;
    if (q_norm_.weight.defined()) {
      const int64_t keys = a.kv_heads * a.dim;
      std::vector<at::Tensor> parts = qkv.split_with_sizes({qkv.size(1) - 2 * keys, keys, keys}, 1);
      if (gated_) {
        const auto halves = parts[0].view({x.size(0), a.heads, 2, a.dim}).unbind(2);
        parts[0] = halves[0].flatten(1);
        gate = halves[1].flatten(1).sigmoid();
      }
      qkv = at::cat({q_norm_(parts[0]), k_norm_(parts[1]), parts[2]}, 1);
    }
    *states[0] = {(a.window ? step.local : step.global)(qkv, a.heads + a.kv_heads, a.dim)};
    std::vector<at::Tensor> sources;
    for (const LayerState* state : states) sources.push_back(state->front());
    const at::Tensor mixed = a(sources, step.layout);
    return out_(gate.defined() ? mixed * gate : mixed, epilogue);
  }

 private:
  const Attention attention_;
  const bool gated_;
  Linear qkv_, out_;
  RmsNorm q_norm_, k_norm_;
};

}  // namespace

std::unique_ptr<Mixer> make_self_attention(const Spec& spec, Weights& weights, const std::string& prefix,
                                           int64_t window) {
  return std::make_unique<SelfAttention>(spec, weights, prefix, window);
}

}  // namespace ragward
