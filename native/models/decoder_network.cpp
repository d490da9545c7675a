#include "models/decoder_network.h"

namespace ragward {

DecoderNetwork::DecoderNetwork(const Spec& spec, Weights& w)
    : vocabulary_(spec.size("vocabulary")),
      longest_(spec.size("maxLength")),
      activation_(spec.text("activation")),
      embedding_scale_(spec.number("embeddingScale")),
      rotary_magnitude_(spec.number("rotaryMagnitude")),
      frequencies_(at::tensor(spec.list("frequencies")).to(w.placement().device, at::kFloat)),
      local_frequencies_(at::tensor(spec.list("localFrequencies")).to(w.placement().device, at::kFloat)) {
  const int64_t hidden = spec.size("hidden"), inner = spec.size("intermediate");
  const auto norm = [&](const std::string& name) {
    return w.rms_norm(name, hidden, spec.number("eps"), spec.number("normOffset"));
  };
  const bool sandwich = spec.flag("sandwichNorms");
  for (int64_t i = 0; i < spec.size("layers"); i++) {
    const std::string p = "layers." + std::to_string(i) + ".", mlp = p + "mlp.";
    layers_.push_back({
        .before_mixer = norm(p + "input_layernorm"),
        .after_mixer = sandwich ? norm(p + "post_attention_layernorm") : RmsNorm{},
        .before_mlp = norm(p + (sandwich ? "pre_feedforward_layernorm" : "post_attention_layernorm")),
        .after_mlp = sandwich ? norm(p + "post_feedforward_layernorm") : RmsNorm{},
        .mixer = spec.list("recurrent").at(i)
                     ? make_delta_net(spec, w, p + "linear_attn.")
                     : make_self_attention(spec, w, p + "self_attn.", spec.list("windows").at(i)),
        .expand = w.has(mlp + "gate_up_proj.weight")
                      ? w.linear(mlp + "gate_up_proj", 2 * inner, hidden)
                      : w.linear({{mlp + "gate_proj", inner}, {mlp + "up_proj", inner}}, hidden),
        .contract = w.linear(mlp + "down_proj", hidden, inner),
    });
  }
  norm_ = norm("norm");
  words_ = w.embedding("embed_tokens", vocabulary_, hidden);
  head_ = w.linear(spec.flag("tiedHead") ? "embed_tokens" : "lm_head", vocabulary_, hidden);
}

Step DecoderNetwork::plan(Pass& pass, std::vector<Pass*>& sources) const {
  std::map<Pass*, int64_t> indices;
  std::vector<int64_t> source_rows;
  const auto source_of = [&](Pass* source) {
    const auto [entry, added] = indices.emplace(source, sources.size());
    if (added) {
      sources.push_back(source);
      source_rows.push_back(source->embedded.size(0));
    }
    return entry->second;
  };
  std::vector<Sequence> sequences(pass.rows.size());
  std::vector<std::pair<int64_t, int64_t>> parents;
  for (size_t i = 0; i < sequences.size(); i++) {
    std::vector<Rows>& context = sequences[i].context;
    for (auto [link, at] = std::pair{&pass, static_cast<int64_t>(i)}; link;) {
      context.push_back({source_of(link), link->rows[at].begin, link->rows[at].count});
      std::tie(link, at) = std::pair{link->parents[at].pass.get(), link->parents[at].sequence};
    }
    parents.emplace_back(context.size() > 1 ? context[1].source : 0, pass.parents[i].sequence);
    std::ranges::reverse(context);
    require(sequences[i].length() <= longest_, "a sequence longer than the model's context");
  }
  const auto layout = std::make_shared<Layout>(std::move(sequences), std::move(source_rows), frequencies_.device());
  return {layout, Rotary(layout->positions(), frequencies_, rotary_magnitude_),
          Rotary(layout->positions(), local_frequencies_, rotary_magnitude_), std::move(parents)};
}

std::shared_ptr<Pass> DecoderNetwork::forward(const Batch& batch, std::vector<Pass::Link> parents, bool track) const {
  batch.check(vocabulary_, longest_);
  require(parents.size() == batch.lengths.size(), "a parent list of the wrong length");
  const at::AutoGradMode grad_mode(track);
  const auto pass = std::make_shared<Pass>();
  pass->parents = std::move(parents);
  pass->states.resize(layers_.size());
  for (int64_t begin = 0; const int64_t length : batch.lengths) {
    pass->rows.push_back({0, std::exchange(begin, begin + length), length});
  }
  pass->embedded = (words_(upload(batch.ids, frequencies_.device())) * embedding_scale_).requires_grad_(track);
  std::vector<Pass*> sources;
  const Step step = plan(*pass, sources);

  // Without a norm on the branch's output, the residual is added inside its last product.
  const auto add_branch = [](const at::Tensor& x, const RmsNorm& after, const auto& branch) {
    return after.weight.defined() ? x + after(branch(Epilogue{})) : branch(Epilogue{.residual = x});
  };
  at::Tensor x = pass->embedded;
  for (size_t i = 0; i < layers_.size(); i++) {
    const Layer& layer = layers_[i];
    std::vector<LayerState*> states;
    for (Pass* source : sources) states.push_back(&source->states[i]);
    x = add_branch(x, layer.after_mixer, [&](const Epilogue& epilogue) {
      return layer.mixer->forward(layer.before_mixer(x), step, states, epilogue);
    });
    x = add_branch(x, layer.after_mlp, [&](const Epilogue& epilogue) {
      return layer.contract(gated(layer.expand(layer.before_mlp(x)), activation_), epilogue);
    });
  }
  pass->hidden = x;
  return pass;
}

}  // namespace ragward
