#include "ops/packed_matrix.h"

#include <ATen/Parallel.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include "runtime/cpu.h"

namespace ragward {
namespace {

int64_t round_up(int64_t value, int64_t step) { return (value + step - 1) / step * step; }

class KernelMatrix final : public PackedMatrix {
 public:
  KernelMatrix(at::Tensor weight, const at::Tensor& bias, const kernels::Format& format, bool quantise)
      : format_(format),
        outputs_(weight.size(0)),
        inputs_(weight.size(1)),
        lanes_(round_up(inputs_, 16 * format.packing.group) / format.packing.group) {
    const auto [panel, group, element_bytes] = format.packing;
    const int64_t padded = round_up(outputs_, panel);
    const auto pad = [&](const at::Tensor& row) { return at::pad(row.to(at::kFloat), {0, padded - outputs_}); };
    bias_ = bias.defined() ? pad(bias) : at::zeros({padded});
    scales_ = sums_ = bias_;
    if (quantise) {
      weight = weight.to(at::kFloat);
      const at::Tensor scales = weight.abs().amax(1).clamp_min(1e-20) / 127;
      weight = (weight / scales.unsqueeze(1)).round_();
      scales_ = pad(scales);
      sums_ = pad(weight.sum(1) * scales);
    }
    weight = weight.to(!quantise ? at::kBFloat16 : element_bytes == 1 ? at::kChar : at::kShort);
    weight = at::pad(weight, {0, lanes_ * group - inputs_, 0, padded - outputs_}).contiguous();
    panels_ = weight.view(at::kInt).view({padded / panel, panel, lanes_}).transpose(1, 2).contiguous();
  }

  at::Tensor multiply(const at::Tensor& x, const Epilogue& epilogue) const override {
    const int64_t rows = x.size(0), panels = panels_.size(0);
    const at::Tensor y = at::empty({rows, outputs_}, x.options());
    const at::Tensor encoded = at::empty({rows, lanes_}, at::kInt);
    std::vector<kernels::RowScale> row_scales(rows);
    const float* input = x.const_data_ptr<float>();
    char* codes = static_cast<char*>(encoded.data_ptr());
    at::parallel_for(0, rows, kRowsWorthAThread, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; row++) {
        row_scales[row] = format_.encode(input + row * inputs_, inputs_, codes + 4 * row * lanes_, lanes_);
      }
    });

    // Each thread keeps a block of rows in its second-level cache and streams its share of the panels past it.
    const int64_t blocks = std::max<int64_t>(1, (4 * rows * lanes_ + kBlockBytes - 1) / kBlockBytes);
    const int64_t block_rows = round_up((rows + blocks - 1) / blocks, 6), width = format_.packing.panel;
    const float* residual = epilogue.residual.defined() ? epilogue.residual.const_data_ptr<float>() : nullptr;
    const auto* weights = static_cast<const char*>(panels_.const_data_ptr());
    const float *scales = scales_.const_data_ptr<float>(), *sums = sums_.const_data_ptr<float>();
    const float* bias = bias_.const_data_ptr<float>();
    float* output = y.data_ptr<float>();
    // The threads split (panel, row) pairs evenly, so an odd panel is shared.
    at::parallel_for(0, panels * rows, 1, [&](int64_t begin, int64_t end) {
      for (int64_t block = 0; block < rows; block += block_rows) {
        for (int64_t panel = begin / rows; panel * rows < end; panel++) {
          const int64_t first = std::max(block, begin - panel * rows);
          const int64_t last = std::min({block + block_rows, rows, end - panel * rows});
          if (first >= last) continue;
          const int64_t column = panel * width, at = first * outputs_ + column;
          format_.multiply({.x = codes + 4 * first * lanes_,
                            .row_scales = row_scales.data() + first,
                            .rows = last - first,
                            .lanes = lanes_,
                            .panel = weights + 4 * column * lanes_,
                            .column_scales = scales + column,
                            .column_sums = sums + column,
                            .bias = bias + column,
                            .columns = static_cast<int>(std::min(width, outputs_ - column)),
                            .gelu = epilogue.gelu,
                            .residual = residual ? residual + at : nullptr,
                            .y = output + at,
                            .y_stride = outputs_});
        }
      }
    });
    return y;
  }

 private:
  static constexpr int64_t kBlockBytes = 384 << 10;
  static constexpr int64_t kRowsWorthAThread = 16;

  const kernels::Format& format_;
  const int64_t outputs_, inputs_, lanes_;
  at::Tensor panels_, scales_, sums_, bias_;
};

// A head's few outputs. oneDNN would compile, and keep, a kernel for each number of rows that it meets.
class NarrowMatrix final : public PackedMatrix {
 public:
  static constexpr int64_t kMostOutputs = 8;

  NarrowMatrix(const at::Tensor& weight, const at::Tensor& bias)
      : weight_(weight.to(at::kFloat).contiguous()), bias_(bias.defined() ? bias : at::zeros({weight.size(0)})) {}

  at::Tensor multiply(const at::Tensor& x, const Epilogue& epilogue) const override {
    const int64_t rows = x.size(0), outputs = weight_.size(0), inputs = weight_.size(1);
    at::Tensor y = at::empty({rows, outputs}, at::kFloat);
    const float *in = x.const_data_ptr<float>(), *w = weight_.const_data_ptr<float>(),
                *b = bias_.const_data_ptr<float>();
    float* out = y.data_ptr<float>();
    for (int64_t row = 0; row < rows; row++) {
      for (int64_t i = 0; i < outputs; i++)
        *out++ = cpu_kernels().dot(in + row * inputs, w + i * inputs, inputs) + b[i];
    }
    if (epilogue.gelu) y = at::gelu(y);
    return epilogue.residual.defined() ? y.add_(epilogue.residual) : y;
  }

 private:
  const at::Tensor weight_, bias_;
};

class OneDnnMatrix final : public PackedMatrix {
 public:
  OneDnnMatrix(const at::Tensor& weight, const at::Tensor& bias, at::ScalarType type)
      : type_(type),
        weight_(call("mkldnn::_reorder_linear_weight", {weight.to(type).contiguous(), kTypicalRows})),
        bias_(bias.defined() ? c10::IValue(bias.to(type)) : c10::IValue()) {}

  at::Tensor multiply(const at::Tensor& x, const Epilogue& epilogue) const override {
    const c10::List<std::optional<at::Scalar>> no_scalars;
    at::Tensor y = call("mkldnn::_linear_pointwise",
                        {x.to(type_), weight_, bias_, epilogue.gelu ? "gelu" : "none", no_scalars, "none"})
                       .to(at::kFloat);
    return epilogue.residual.defined() ? y.add_(epilogue.residual) : y;
  }

 private:
  static constexpr int64_t kTypicalRows = 128;

  static at::Tensor call(const char* name, torch::jit::Stack stack) {
    const at::AutoDispatchBelowADInplaceOrView below_autograd;
    c10::Dispatcher::singleton().findSchemaOrThrow(name, "").callBoxed(stack);
    return stack.front().toTensor();
  }

  const at::ScalarType type_;
  const at::Tensor weight_;
  const c10::IValue bias_;
};

}  // namespace

std::shared_ptr<PackedMatrix> PackedMatrix::pack(const at::Tensor& weight, const at::Tensor& bias,
                                                 Precision precision) {
  const kernels::Table& cpu = cpu_kernels();
  if (precision == Precision::int8) return std::make_shared<KernelMatrix>(weight, bias, *cpu.int8, true);
  if (precision == Precision::fp32) {
    if (weight.size(0) <= NarrowMatrix::kMostOutputs) return std::make_shared<NarrowMatrix>(weight, bias);
    return at::hasMKLDNN() ? std::make_shared<OneDnnMatrix>(weight, bias, at::kFloat) : nullptr;
  }
  if (cpu_has_amx()) return std::make_shared<OneDnnMatrix>(weight, bias, at::kBFloat16);
  return cpu.bf16 ? std::make_shared<KernelMatrix>(weight, bias, *cpu.bf16, false) : nullptr;
}

}  // namespace ragward
