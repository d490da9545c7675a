// Running a model on the `meta` device checks its GPU path without a GPU. PyTorch defines some shape functions only
// in Python; for those operators this finds the shapes by running them on zeros on the CPU.
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

namespace ragward {
namespace {

void infer_shapes(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  for (auto value = stack->end() - op.schema().arguments().size(); value != stack->end(); ++value) {
    if (!value->isTensor() || !value->toTensor().defined()) continue;
    const at::Tensor tensor = value->toTensor();
    TORCH_CHECK(tensor.is_meta(), op.schema().name(), " was given a tensor on ", tensor.device());
    *value = at::zeros(tensor.sizes(), tensor.options().device(at::kCPU));
  }
  op.callBoxed(stack);
  for (auto value = stack->end() - op.schema().returns().size(); value != stack->end(); ++value) {
    if (value->toTensor().defined()) *value = value->toTensor().to(at::kMeta);
  }
}

TORCH_LIBRARY_IMPL(aten, Meta, library) {
  for (const char* name : {"index_select", "linalg_solve_triangular", "native_layer_norm", "abs", "where.self",
                           "_safe_softmax", "flip", "masked_fill.Scalar", "convolution", "relu"}) {
    library.impl(name, torch::CppFunction::makeFromBoxedFunction<&infer_shapes>());
  }
}

}  // namespace
}  // namespace ragward
