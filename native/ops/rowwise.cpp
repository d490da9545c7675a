#include "ops/rowwise.h"

#include <ATen/Parallel.h>

#include "ops/differentiable.h"
#include "runtime/cpu.h"
#include "runtime/error.h"

namespace ragward {
namespace {

constexpr int64_t kNumbersWorthAThread = 16384;

const float* floats(const at::Tensor& x) { return x.const_data_ptr<float>(); }

// A new tensor of this shape, whose runs of `width` numbers are written by fill(row, out).
template <class Fill>
at::Tensor map_rows(at::IntArrayRef shape, int64_t width, Fill fill) {
  const at::Tensor y = at::empty(shape, at::kFloat);
  float* out = y.data_ptr<float>();
  at::parallel_for(0, y.numel() / width, kNumbersWorthAThread / width + 1, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; row++) fill(row, out + row * width);
  });
  return y;
}

// The same for a gradient, which is zero wherever the output's is.
template <class Fill>
Tensors map_gradient_rows(const at::Tensor& dy, const at::Tensor& x, int64_t width, Fill fill) {
  const int64_t dy_width = dy.numel() / (x.numel() / width);
  const float *gradient = floats(dy), *input = floats(x);
  return {map_rows(x.sizes(), width, [&](int64_t row, float* dx) {
    if (cpu_kernels().is_zero(gradient + row * dy_width, dy_width)) {
      std::fill_n(dx, width, 0.f);
    } else {
      fill(gradient + row * dy_width, input + row * width, dx);
    }
  })};
}

}  // namespace

at::Tensor LayerNorm::operator()(const at::Tensor& input) const {
  const int64_t width = weight.numel();
  if (!input.is_cpu() || tracked(input) || tracked(weight)) {
    return at::layer_norm(input, {width}, weight.to(input.dtype()), bias.to(input.dtype()), eps);
  }
  const at::Tensor x = input.contiguous();
  const float *in = floats(x), *w = floats(weight), *b = floats(bias);
  return map_rows(x.sizes(), width,
                  [&](int64_t row, float* y) { cpu_kernels().layer_norm(in + row * width, w, b, eps, width, y); });
}

at::Tensor RmsNorm::operator()(const at::Tensor& input) const {
  if (!weight.defined()) return input;
  const int64_t width = weight.numel();
  if (!input.is_cpu()) return at::rms_norm(input.reshape({-1, width}), {width}, weight, eps).view(input.sizes());
  const at::Tensor x = input.contiguous();
  return differentiable(
      {x},
      [&] {
        const float *in = floats(x), *w = floats(weight);
        return map_rows(x.sizes(), width,
                        [&](int64_t row, float* y) { cpu_kernels().rms_norm(in + row * width, w, eps, width, y); });
      },
      [x, norm = *this, width](const at::Tensor& dy) {
        const float* w = floats(norm.weight);
        return map_gradient_rows(dy, x, width, [&](const float* d, const float* in, float* dx) {
          cpu_kernels().rms_norm_backward(d, in, w, norm.eps, width, dx);
        });
      });
}

at::Tensor activate(const at::Tensor& x, const std::string& activation) {
  if (activation == "gelu") return at::gelu(x);
  if (activation == "gelu_new" || activation == "gelu_pytorch_tanh") return at::gelu(x, "tanh");
  if (activation == "silu") return at::silu(x);
  if (activation == "relu") return at::relu(x);
  if (activation == "tanh") return at::tanh(x);
  throw Error("MODEL", "The activation '" + activation + "' is not supported. Choose another model.");
}

at::Tensor gated(const at::Tensor& x, const std::string& activation) {
  const int64_t width = x.size(1) / 2;
  const bool by_gelu = activation == "gelu" && !tracked(x);
  if (!x.is_cpu() || !(by_gelu || activation == "silu")) {
    const Tensors halves = x.chunk(2, 1);
    return activate(halves[0], activation) * halves[1];
  }
  return differentiable(
      {x},
      [&] {
        const float* in = floats(x);
        const auto kernel = by_gelu ? cpu_kernels().geglu : cpu_kernels().swiglu;
        return map_rows({x.size(0), width}, width,
                        [&](int64_t row, float* y) { kernel(in + 2 * row * width, width, y); });
      },
      [x, width](const at::Tensor& dy) {
        return map_gradient_rows(dy, x, 2 * width, [&](const float* d, const float* in, float* dx) {
          cpu_kernels().swiglu_backward(d, in, width, dx);
        });
      });
}

Rotary::Rotary(const at::Tensor& positions, const at::Tensor& frequencies, double magnitude) {
  const at::Tensor angles = at::outer(positions.to(at::kFloat), frequencies);
  cos_ = angles.cos() * magnitude;
  sin_ = angles.sin() * magnitude;
}

at::Tensor Rotary::operator()(const at::Tensor& qkv, int64_t heads, int64_t dim) const {
  const int64_t half = cos_.size(1), rows = qkv.size(0);
  require(2 * half <= dim && heads * dim <= qkv.size(1), "more rotary frequencies than a head has room for");
  if (qkv.is_cpu()) {
    return differentiable(
        {qkv}, [&] { return turn_on_cpu(qkv, heads, dim, 1); },
        [rotary = *this, heads, dim](const at::Tensor& dy) { return Tensors{rotary.turn_on_cpu(dy, heads, dim, -1)}; });
  }
  const Tensors parts = qkv.split_with_sizes({heads * dim, qkv.size(1) - heads * dim}, 1);
  const Tensors x = parts[0].view({rows, heads, dim}).split_with_sizes({half, half, dim - 2 * half}, 2);
  const at::Tensor c = cos_.to(qkv.dtype()).unsqueeze(1), s = sin_.to(qkv.dtype()).unsqueeze(1);
  const at::Tensor turned = at::cat({at::addcmul(x[0] * c, x[1], s, -1), at::addcmul(x[1] * c, x[0], s), x[2]}, 2);
  return at::cat({turned.flatten(1), parts[1]}, 1);
}

at::Tensor Rotary::turn_on_cpu(const at::Tensor& qkv, int64_t heads, int64_t dim, float direction) const {
  const int64_t half = cos_.size(1), width = qkv.size(1);
  const float *in = floats(qkv), *cos = floats(cos_), *sin = floats(sin_);
  return map_rows(qkv.sizes(), width, [&](int64_t row, float* y) {
    std::copy_n(in + row * width, width, y);
    for (int64_t head = 0; head < heads; head++) {
      cpu_kernels().rotate(y + head * dim, cos + row * half, sin + row * half, direction, half);
    }
  });
}

}  // namespace ragward
