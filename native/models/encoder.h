#pragma once

#include "models/encoder_network.h"

namespace ragward {

// Inference with an encoder.
class Encoder {
 public:
  Encoder(const Spec& spec, const TensorTable& table, const Placement& placement);

  // Contiguous floats on the CPU.
  at::Tensor run(const Batch& batch) const;

 private:
  const Placement placement_;
  std::unique_ptr<const EncoderNetwork> network_;
};

}  // namespace ragward
