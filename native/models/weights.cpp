#include "models/weights.h"

#include <fstream>

#include "runtime/error.h"

namespace ragward {
namespace {

[[noreturn]] void refuse(const std::string& name, const std::string& problem) {
  throw Error("MODEL", "The tensor " + name + " " + problem + ". The checkpoint is damaged or is not of this model.");
}

at::ScalarType scalar_type(const std::string& name, const std::string& dtype) {
  if (dtype == "F32") return at::kFloat;
  if (dtype == "BF16") return at::kBFloat16;
  if (dtype == "F16") return at::kHalf;
  if (dtype == "I8") return at::kChar;
  throw Error("MODEL", "The tensor " + name + " is stored as " + dtype + ". Use a checkpoint in F32, BF16 or F16.");
}

}  // namespace

at::Tensor Embedding::operator()(const at::Tensor& ids) const {
  const at::Tensor rows = table.index_select(0, ids).to(type);
  return scales.defined() ? rows.mul_(scales.index_select(0, ids)) : rows;
}

at::Tensor Weights::read_stored(const std::string& name, at::IntArrayRef shape) const {
  const auto found = table_.find(name);
  if (found == table_.end()) refuse(name, "is missing");
  const StoredTensor& stored = found->second;
  if (shape != at::IntArrayRef(stored.shape)) {
    refuse(name, c10::str("has the shape ", at::IntArrayRef(stored.shape), " where config.json implies ", shape));
  }
  // Read, not mapped: a file that shrinks under a mapping kills the process.
  const at::Tensor tensor = at::empty(shape, scalar_type(name, stored.dtype));
  std::ifstream file(stored.file, std::ios::binary);
  if (!file.seekg(stored.offset).read(static_cast<char*>(tensor.data_ptr()), tensor.nbytes())) {
    refuse(name, "could not be read from " + stored.file);
  }
  if (tensor.is_floating_point() && tensor.numel() > 0) {
    const auto [low, high] = at::aminmax(tensor);
    if (!std::isfinite(low.item<float>()) || !std::isfinite(high.item<float>())) refuse(name, "is not finite");
  }
  return tensor;
}

at::Tensor Weights::read(const std::string& name, at::IntArrayRef shape) const {
  const at::Tensor stored = read_stored(name, shape);
  if (stored.is_floating_point()) return stored;
  if (shape.size() != 2) refuse(name, "is quantised but is not a matrix");
  return stored.to(at::kFloat).mul_(read_stored(name + "_scale", {shape[0]}).unsqueeze(1));
}

at::Tensor Weights::tensor(const std::string& name, at::IntArrayRef shape) {
  const at::Tensor value = read(name, shape);
  if (gradients_ != Gradients::weights) return value.to(placement_.device, placement_.activation_type());
  return parameters_[name] = value.to(placement_.device, at::kFloat).requires_grad_();
}

Linear Weights::linear(const std::vector<Part>& parts, int64_t inputs, const Placement& placement) {
  const auto get = [&](const std::string& name, at::IntArrayRef shape) {
    return gradients_ == Gradients::weights ? tensor(name, shape) : read(name, shape);
  };
  std::vector<at::Tensor> weights, biases;
  for (const auto& [name, outputs] : parts) {
    weights.push_back(get(name + ".weight", {outputs, inputs}));
    if (has(parts[0].name + ".bias")) biases.push_back(get(name + ".bias", {outputs}));
  }
  return {std::move(weights), std::move(biases), placement, gradients_};
}

Linear Weights::linear(const std::vector<Part>& parts, int64_t inputs) { return linear(parts, inputs, placement_); }

Linear Weights::exact_linear(const std::string& name, int64_t outputs, int64_t inputs) {
  return linear({{name, outputs}}, inputs, {placement_.device, Precision::fp32, placement_.threads});
}

LayerNorm Weights::layer_norm(const std::string& name, int64_t width, double eps) {
  const at::Tensor weight = tensor(name + ".weight", {width});
  return {weight, has(name + ".bias") ? tensor(name + ".bias", {width}) : at::zeros_like(weight), eps};
}

RmsNorm Weights::rms_norm(const std::string& name, int64_t width, double eps, double offset) {
  return {tensor(name + ".weight", {width}) + offset, eps};
}

Embedding Weights::embedding(const std::string& name, int64_t rows, int64_t width) const {
  const at::Tensor table = read_stored(name + ".weight", {rows, width}).to(placement_.device);
  const at::ScalarType type = gradients_ == Gradients::weights ? at::kFloat : placement_.activation_type();
  if (table.is_floating_point()) return {table, {}, type};
  return {table, read_stored(name + ".weight_scale", {rows}).to(placement_.device, type).unsqueeze(1), type};
}

}  // namespace ragward
