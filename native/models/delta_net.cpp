// Qwen3.5's gated delta rule. Its state is, for each sequence, the tail of a short convolution and a memory matrix S:
//   S <- decay * S;  S <- S + k' beta (v - k S);  output = q S
#include "models/mixer.h"

namespace ragward {
namespace {

constexpr int64_t kChunk = 64;

at::Tensor unit_length(const at::Tensor& x) { return x * (x.square().sum(-1, true) + 1e-6).rsqrt(); }

// Runs the rule over a chunk at once, so that autograd keeps one memory a chunk and not one a token. What each token
// writes depends linearly on what the earlier ones wrote, which is a triangular system. Tensors are [heads, tokens, *].
at::Tensor run_chunk(const at::Tensor& q, const at::Tensor& k, const at::Tensor& v, const at::Tensor& beta,
                     const at::Tensor& log_decay, at::Tensor& memory) {
  const at::Tensor since_start = log_decay.cumsum(1), whole = since_start.slice(1, -1);
  const at::Tensor between = (since_start - since_start.mT()).tril().exp().tril();
  const at::Tensor coupling = (beta * k.matmul(k.mT()) * between).tril(-1);
  const at::Tensor surprise = beta * (v - since_start.exp() * k.matmul(memory));
  const at::Tensor written = at::linalg_solve_triangular(coupling, surprise, false, true, /*unitriangular=*/true);
  const at::Tensor out = since_start.exp() * q.matmul(memory) + (q.matmul(k.mT()) * between).matmul(written);
  memory = whole.exp() * memory + (k * (whole - since_start).exp()).mT().matmul(written);
  return out;
}

class DeltaNet final : public Mixer {
 public:
  DeltaNet(const Spec& spec, Weights& w, const std::string& p)
      : key_heads_(spec.size("linearKeyHeads")),
        heads_(spec.size("linearValueHeads")),
        key_dim_(spec.size("linearKeyDim")),
        value_dim_(spec.size("linearValueDim")),
        channels_(2 * key_heads_ * key_dim_ + heads_ * value_dim_) {
    const int64_t hidden = spec.size("hidden"), values = heads_ * value_dim_;
    const auto exact = [&](const std::string& name, at::IntArrayRef shape) {
      return w.read(p + name, shape).to(w.placement().device, at::kFloat);
    };
    in_ = w.linear({{p + "in_proj_qkv", channels_},
                    {p + "in_proj_z", values},
                    {p + "in_proj_b", heads_},
                    {p + "in_proj_a", heads_}},
                   hidden);
    out_ = w.linear(p + "out_proj", hidden, values);
    norm_ = w.rms_norm(p + "norm", value_dim_, spec.number("eps"), 0);
    taps_ = exact("conv1d.weight", {channels_, 1, spec.size("linearConvolution")}).squeeze(1).t().contiguous();
    rate_ = -exact("A_log", {heads_}).exp();
    step_bias_ = exact("dt_bias", {heads_});
  }

  at::Tensor forward(const at::Tensor& x, const Step& step, const std::vector<LayerState*>& states,
                     const Epilogue& epilogue) const override {
    const auto parts = in_(x).to(at::kFloat).split_with_sizes({channels_, heads_ * value_dim_, heads_, heads_}, 1);
    std::vector<int64_t> lengths;
    for (const Sequence& sequence : step.layout->sequences()) lengths.push_back(sequence.own().count);
    const auto qkv = parts[0].split_with_sizes(lengths), beta = parts[2].sigmoid().split_with_sizes(lengths);
    const auto log_decay = (rate_ * at::softplus(parts[3] + step_bias_)).split_with_sizes(lengths);
    std::vector<at::Tensor> outputs;
    for (size_t i = 0; i < lengths.size(); i++) {
      const auto [source, parent] = step.parents[i];
      at::Tensor tail = source ? states[source]->at(2 * parent) : taps_.new_zeros({taps_.size(0) - 1, channels_});
      at::Tensor memory = source ? states[source]->at(2 * parent + 1) : taps_.new_zeros({heads_, key_dim_, value_dim_});
      recur(convolve(qkv[i], tail), beta[i], log_decay[i], memory, outputs);
      states[0]->insert(states[0]->end(), {tail, memory});
    }
    const at::Tensor mixed = at::cat(outputs, 1).transpose(0, 1).flatten(1).to(x.dtype());
    return out_(norm_(mixed) * at::silu(parts[1]), epilogue);
  }

 private:
  at::Tensor convolve(const at::Tensor& x, at::Tensor& tail) const {
    const at::Tensor joined = at::cat({tail, x});
    tail = joined.slice(0, x.size(0));
    at::Tensor y = joined.narrow(0, 0, x.size(0)) * taps_[0];
    for (int64_t tap = 1; tap < taps_.size(0); tap++) y = at::addcmul(y, joined.narrow(0, tap, x.size(0)), taps_[tap]);
    return at::silu(y);
  }

  void recur(const at::Tensor& qkv, const at::Tensor& beta, const at::Tensor& log_decay, at::Tensor& memory,
             std::vector<at::Tensor>& outputs) const {
    const int64_t keys = key_heads_ * key_dim_;
    const auto parts = qkv.split_with_sizes({keys, keys, heads_ * value_dim_}, 1);
    const auto chunks = [&](const at::Tensor& rows, int64_t dim, double length = 0) {
      at::Tensor x = rows.reshape({qkv.size(0), -1, dim}).transpose(0, 1);
      if (length) x = (unit_length(x) * length).repeat_interleave(heads_ / key_heads_, 0);
      return x.split(kChunk, 1);
    };
    const auto q = chunks(parts[0], key_dim_, 1 / std::sqrt(key_dim_)), k = chunks(parts[1], key_dim_, 1);
    const auto v = chunks(parts[2], value_dim_), b = chunks(beta, 1), g = chunks(log_decay, 1);
    for (size_t i = 0; i < q.size(); i++) outputs.push_back(run_chunk(q[i], k[i], v[i], b[i], g[i], memory));
  }

  const int64_t key_heads_, heads_, key_dim_, value_dim_, channels_;
  Linear in_, out_;
  RmsNorm norm_;
  at::Tensor taps_, rate_, step_bias_;
};

}  // namespace

std::unique_ptr<Mixer> make_delta_net(const Spec& spec, Weights& weights, const std::string& prefix) {
  return std::make_unique<DeltaNet>(spec, weights, prefix);
}

}  // namespace ragward
