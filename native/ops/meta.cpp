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

// FlashAttention has no CPU form to run, so this checks what it asks of packed arguments.
void check_flash_attention(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const std::vector<c10::IValue> given = torch::jit::pop(*stack, op.schema().arguments().size());
  for (int i = 0; i < 5; i++) {
    const at::Tensor& x = given[i].toTensor();
    const bool is_bounds = i >= 3;
    TORCH_CHECK(x.is_meta() && x.stride(-1) == 1 && x.dim() == (is_bounds ? 1 : 3) &&
                    x.scalar_type() == (is_bounds ? at::kInt : at::kBFloat16),
                "FlashAttention would refuse its argument ", i);
  }
  stack->insert(stack->end(), op.schema().returns().size(), given[0].toTensor().contiguous());
}

TORCH_LIBRARY_IMPL(aten, Meta, library) {
  library.impl("_flash_attention_forward", torch::CppFunction::makeFromBoxedFunction<&check_flash_attention>());
  for (const char* name : {"index_select", "linalg_solve_triangular", "native_layer_norm", "abs", "where.self",
                           "_safe_softmax", "flip", "masked_fill.Scalar", "convolution", "relu"}) {
    library.impl(name, torch::CppFunction::makeFromBoxedFunction<&infer_shapes>());
  }
}

}  // namespace
}  // namespace ragward
