#pragma once

#include <map>

#include "ops/linear.h"
#include "ops/rowwise.h"

namespace ragward {

// Where one tensor lies in a safetensors file.
struct StoredTensor {
  std::string file, dtype;
  std::vector<int64_t> shape;
  int64_t offset;
};

using TensorTable = std::map<std::string, StoredTensor>;

// A table that stays as narrow as it was stored. Only the rows looked up are widened.
struct Embedding {
  at::Tensor table, scales;
  at::ScalarType type = at::kFloat;
  at::Tensor operator()(const at::Tensor& ids) const;
};

// Builds a model's layers from a checkpoint, checking each tensor against the shape that the config implies.
class Weights {
 public:
  struct Part {
    std::string name;
    int64_t outputs;
  };

  Weights(const TensorTable& table, const Placement& placement, Gradients gradients)
      : table_(table), placement_(placement), gradients_(gradients) {}

  const Placement& placement() const { return placement_; }
  Gradients gradients() const { return gradients_; }
  bool has(const std::string& name) const { return table_.contains(name); }

  // On the CPU, dequantised, and otherwise in the stored type.
  at::Tensor read(const std::string& name, at::IntArrayRef shape) const;
  // On the device, in the type of the activations; a parameter when the model is being trained.
  at::Tensor tensor(const std::string& name, at::IntArrayRef shape);

  Linear linear(const std::vector<Part>& parts, int64_t inputs);
  Linear linear(const std::string& name, int64_t outputs, int64_t inputs) { return linear({{name, outputs}}, inputs); }
  // For the few outputs of a head, where narrow formats save nothing and cost accuracy.
  Linear exact_linear(const std::string& name, int64_t outputs, int64_t inputs);
  LayerNorm layer_norm(const std::string& name, int64_t width, double eps);
  // Gemma and Qwen3.5 store the weight less one.
  RmsNorm rms_norm(const std::string& name, int64_t width, double eps, double offset);
  Embedding embedding(const std::string& name, int64_t rows, int64_t width) const;

  // Every tensor that training changes.
  const std::map<std::string, at::Tensor>& parameters() const { return parameters_; }

 private:
  at::Tensor read_stored(const std::string& name, at::IntArrayRef shape) const;
  Linear linear(const std::vector<Part>& parts, int64_t inputs, const Placement& placement);

  const TensorTable& table_;
  const Placement placement_;
  const Gradients gradients_;
  std::map<std::string, at::Tensor> parameters_;
};

}  // namespace ragward
