#pragma once

#include "models/encoder_network.h"

namespace ragward {

// Inference with an encoder.
class Encoder {
 public:
  Encoder(const Spec& spec, const TensorTable& table, const Placement& placement);

  std::vector<float> run(const Batch& batch) const;

 private:
  const Placement placement_;
  std::unique_ptr<const EncoderNetwork> network_;
};

}  // namespace ragward
