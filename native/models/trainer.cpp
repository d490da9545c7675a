#include "models/trainer.h"

#include <torch/csrc/autograd/autograd.h>

namespace ragward {
namespace {

constexpr char kMean[] = "optimizer.mean.", kSquare[] = "optimizer.square.";

}  // namespace

Trainer::Trainer(const Spec& spec, const TensorTable& table, const Placement& placement) {
  Weights weights(table, placement, Gradients::weights);
  network_ = std::make_unique<EncoderNetwork>(spec, weights);
  for (const auto& [name, parameter] : weights.parameters()) {
    const auto moment = [&](const std::string& key) {
      if (!weights.has(key)) return at::zeros_like(parameter);
      return weights.read(key, parameter.sizes()).to(placement.device, at::kFloat);
    };
    names_.push_back(name);
    parameters_.push_back(parameter);
    means_.push_back(moment(kMean + name));
    squares_.push_back(moment(kSquare + name));
  }
}

std::vector<float> Trainer::forward(const Batch& batch) {
  network_->check(batch);
  logits_.reset();
  logits_ = network_->forward(batch);
  return download(logits_);
}

void Trainer::step(std::vector<float> logit_gradients, const Step& step) {
  require(logits_.defined() && logits_.numel() == std::ssize(logit_gradients), "gradients that match no logits");
  const at::Tensor logits = std::exchange(logits_, {});
  const at::Tensor seed = at::from_blob(logit_gradients.data(), logits.sizes(), at::kFloat).to(logits.device());
  std::vector<at::Tensor> gradients = torch::autograd::grad({logits}, parameters_, {seed});

  const at::NoGradGuard no_grad;
  std::vector<at::Tensor> squared;
  for (at::Tensor& gradient : gradients) {
    gradient = gradient.contiguous();
    squared.push_back(gradient.flatten().dot(gradient.flatten()));
  }
  const double norm = std::sqrt(download(at::stack(squared).sum())[0]);
  const auto scalar = [&](double value) { return at::full({}, value, logits.options().dtype(at::kFloat)); };
  const at::Tensor number = scalar(step.number), divisor = scalar(std::max(1.0, norm / step.max_norm));
  for (size_t i = 0; i < parameters_.size(); i++) {
    const double decay = parameters_[i].dim() > 1 ? step.weight_decay : 0;
    at::_fused_adamw_({parameters_[i]}, {gradients[i]}, {means_[i]}, {squares_[i]}, {}, {number}, step.learning_rate,
                      0.9, 0.99, decay, 1e-8, false, false, divisor);
  }
}

std::vector<Trainer::Saved> Trainer::save() const {
  std::vector<Saved> saved;
  for (size_t i = 0; i < names_.size(); i++) {
    const std::vector<int64_t> shape = parameters_[i].sizes().vec();
    saved.push_back({names_[i], shape, download(parameters_[i])});
    saved.push_back({kMean + names_[i], shape, download(means_[i])});
    saved.push_back({kSquare + names_[i], shape, download(squares_[i])});
  }
  return saved;
}

}  // namespace ragward
