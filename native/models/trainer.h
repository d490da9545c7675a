#pragma once

#include "models/encoder_network.h"

namespace ragward {

// Takes AdamW steps on an encoder. The caller owns the loss: it reads the logits and hands back their gradient.
class Trainer {
 public:
  struct Step {
    double learning_rate, weight_decay, max_norm;
    int64_t number;  // from 1
  };

  struct Saved {
    std::string name;
    std::vector<int64_t> shape;
    std::vector<float> values;
  };

  // Resumes the optimiser when the checkpoint holds its moments.
  Trainer(const Spec& spec, const TensorTable& table, const Placement& placement);

  std::vector<float> forward(const Batch& batch);

  void step(std::vector<float> logit_gradients, const Step& step);
  // The parameters and their moments.
  std::vector<Saved> save() const;

 private:
  std::unique_ptr<const EncoderNetwork> network_;
  std::vector<std::string> names_;
  std::vector<at::Tensor> parameters_, means_, squares_;
  at::Tensor logits_;
};

}  // namespace ragward
