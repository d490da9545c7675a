#include "ops/differentiable.h"

namespace ragward {
namespace {

using torch::autograd::AutogradContext;

struct Closures : torch::CustomClassHolder {
  const std::function<at::Tensor()>* forward;
  std::function<Tensors(const at::Tensor&)> backward;
};

struct Kernel : torch::autograd::Function<Kernel> {
  static at::Tensor forward(AutogradContext* context, at::TensorList, c10::intrusive_ptr<Closures> closures) {
    context->saved_data["closures"] = c10::IValue::make_capsule(closures);
    return (*closures->forward)();
  }

  static Tensors backward(AutogradContext* context, const Tensors& gradients) {
    const auto closures = context->saved_data["closures"].toCapsule();
    Tensors result = static_cast<Closures&>(*closures).backward(gradients[0].contiguous());
    result.emplace_back();  // for the closures
    return result;
  }
};

}  // namespace

at::Tensor differentiable(const Tensors& inputs, const std::function<at::Tensor()>& forward,
                          std::function<Tensors(const at::Tensor&)> backward) {
  if (std::ranges::none_of(inputs, tracked)) return forward();
  auto closures = c10::make_intrusive<Closures>();
  closures->forward = &forward;
  closures->backward = std::move(backward);
  return Kernel::apply(at::TensorList(inputs), std::move(closures));
}

}  // namespace ragward
