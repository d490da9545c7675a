#pragma once

#include <functional>

#include "models/batch.h"
#include "models/spec.h"
#include "models/weights.h"
#include "ops/layout.h"

namespace ragward {

// The sequences on their way through an encoder.
struct Running {
  at::Tensor x;
  std::shared_ptr<Layout> layout;
};

// Called with the number of layers done. It may take sequences out.
using AfterLayer = std::function<void(int64_t, Running&)>;

// The layers of one encoder family, from token ids to a hidden state for each.
class EncoderBody {
 public:
  virtual ~EncoderBody() = default;
  // Only BERT, which is what `ragward train` trains, takes an `after_layer`.
  virtual at::Tensor forward(const Batch& batch, const std::shared_ptr<Layout>& layout,
                             const AfterLayer& after_layer = nullptr) const = 0;
};

std::unique_ptr<EncoderBody> make_bert(const Spec& spec, Weights& weights);
std::unique_ptr<EncoderBody> make_modernbert(const Spec& spec, Weights& weights);

}  // namespace ragward
