#include "ops/attention.h"

#include <ATen/Parallel.h>
#include <c10/core/CPUAllocator.h>

#include <atomic>
#include <mutex>

#include "ops/aten_attention.h"
#include "ops/differentiable.h"
#include "runtime/cpu.h"

namespace ragward {
namespace {

// Calls visit(row of its source, source, place in the context) for each key of a sequence.
template <class Visit>
void each_key(const Sequence& sequence, Visit visit) {
  int64_t key = 0;
  for (const Rows& rows : sequence.context) {
    for (int64_t row = rows.begin; row < rows.begin + rows.count; row++) visit(row, rows.source, key++);
  }
}

// Attention by our CPU kernel. A task is one key-value head of one sequence.
struct FusedAttention {
  Attention a;
  Tensors sources;
  std::shared_ptr<Layout> layout;

  const kernels::AttentionFormat& format() const {
    return a.narrow ? cpu_kernels().bf16_attention : cpu_kernels().attention;
  }
  int64_t stride() const { return (a.heads + 2 * a.kv_heads) * a.dim; }
  int64_t query_column(int64_t head) const { return head * (a.heads / a.kv_heads) * a.dim; }
  int64_t key_column(int64_t head) const { return (a.heads + head) * a.dim; }
  int64_t value_column(int64_t head) const { return (a.heads + a.kv_heads + head) * a.dim; }

  at::Tensor forward() const {
    const at::Tensor out = at::empty({sources[0].size(0), a.heads * a.dim}, at::kFloat);
    float* data = out.data_ptr<float>();
    each_task([&](const Sequence& sequence, int64_t index, const kernels::Head& head, float*) {
      format().attend(head, data + sequence.own().begin * head.out_stride + query_column(index));
    });
    return out;
  }

  Tensors backward(const at::Tensor& d_out) const {
    Tensors gradients;
    std::vector<float*> data;
    for (const at::Tensor& source : sources) {
      gradients.push_back(source.requires_grad() ? at::zeros_like(source) : at::Tensor());
      data.push_back(source.requires_grad() ? gradients.back().data_ptr<float>() : nullptr);
    }
    std::vector<std::mutex> shared_keys(a.kv_heads);
    const auto accumulate = cpu_kernels().accumulate;
    const int64_t out_stride = d_out.size(1);
    const float* out = d_out.const_data_ptr<float>();
    const auto wanted = [&](const Sequence& sequence) {
      return !cpu_kernels().is_zero(out + sequence.own().begin * out_stride, sequence.own().count * out_stride);
    };
    each_task(
        [&](const Sequence& sequence, int64_t index, const kernels::Head& head, float* spare) {
          const int64_t begin = sequence.own().begin, dim = a.dim;
          float *dk = spare, *dv = spare + head.keys * dim;
          std::fill_n(spare, 2 * head.keys * dim, 0.f);
          cpu_kernels().attend_backward(head, {out + begin * out_stride + query_column(index),
                                               data[0] + begin * stride() + query_column(index), dk, dv});
          const std::lock_guard lock(shared_keys[index]);
          each_key(sequence, [&](int64_t row, int64_t source, int64_t key) {
            if (!data[source]) return;
            float *k = data[source] + row * stride() + key_column(index), *v = k + a.kv_heads * dim;
            accumulate(dk + key * dim, dim, k);
            accumulate(dv + key * dim, dim, v);
          });
        },
        wanted);
    return gradients;
  }

  template <class Run>
  void each_task(Run run, const std::function<bool(const Sequence&)>& wanted = nullptr) const {
    std::vector<const Sequence*> sequences;
    for (const Sequence& sequence : layout->sequences()) {
      if (!wanted || wanted(sequence)) sequences.push_back(&sequence);
    }
    // Longest first, so that the threads finish together.
    std::ranges::stable_sort(sequences, std::greater(), [](const Sequence* one) { return one->own().count; });
    std::vector<const float*> data;
    for (const at::Tensor& source : sources) data.push_back(source.const_data_ptr<float>());
    const int64_t tasks = std::ssize(sequences) * a.kv_heads, dim = a.dim, most = layout->longest() * dim;
    std::atomic<int64_t> next = 0;
    at::parallel_for(0, tasks, 1, [&](int64_t, int64_t) {
      const auto memory = c10::GetCPUAllocator()->allocate(
          sizeof(float) * (4 * most + kernels::attention_scratch(layout->longest(), dim)));
      float *k = static_cast<float*>(memory.get()), *v = k + most, *spare = v + most, *scratch = spare + 2 * most;
      for (int64_t task; (task = next++) < tasks;) {
        const Sequence& sequence = *sequences[task / a.kv_heads];
        const int64_t index = task % a.kv_heads;
        const float* own = data[0] + sequence.own().begin * stride();
        int64_t staged = 0;
        for (const auto [source, begin, count] : sequence.context) {
          const float* row = data[source] + begin * stride();
          format().stage({row + key_column(index), row + value_column(index), stride(), count}, dim, k + staged,
                         v + staged);
          staged += count * dim;
        }
        const kernels::RelativeHead relative = relative_head(index);
        run(sequence, index,
            {.q = own + query_column(index),
             .q_stride = stride(),
             .queries = sequence.own().count,
             .group = a.heads / a.kv_heads,
             .k = k,
             .v = v,

             .keys = sequence.length(),
             .dim = dim,
             .scale = static_cast<float>(a.scale),
             .causal = a.causal,
             .window = a.window,
             .relative = relative.keys ? &relative : nullptr,
             .out_stride = a.heads * dim,
             .scratch = scratch},
            spare);
      }
    });
  }

  kernels::RelativeHead relative_head(int64_t index) const {
    const auto& [keys, queries] = a.relative;
    if (!keys.defined()) return {};
    const int64_t offset = index * keys.stride(0);
    return {keys.const_data_ptr<float>() + offset, queries.const_data_ptr<float>() + offset, keys.size(1) / 2};
  }
};

}  // namespace

RelativePositions RelativePositions::of(const at::Tensor& keys, const at::Tensor& queries, bool narrow) {
  const auto lanes = [&](const at::Tensor& x) { return narrow ? x.to(at::kBFloat16).view(at::kFloat) : x; };
  return {lanes(keys).transpose(0, 1).contiguous(), lanes(queries).permute({1, 2, 0}).contiguous()};
}

bool Attention::can_narrow(const Placement& placement, Gradients gradients, int64_t dim) {
  return placement.device.is_cpu() && placement.precision != Precision::fp32 && gradients == Gradients::none &&
         cpu_kernels().bf16_attention.attend && dim % (2 * kernels::kHeadMultiple) == 0;
}

at::Tensor Attention::operator()(const Tensors& sources, const std::shared_ptr<Layout>& layout) const {
  if (!sources[0].is_cpu() || dim % kernels::kHeadMultiple != 0) return aten_attention(*this, sources, *layout);
  const FusedAttention fused{*this, sources, layout};
  return differentiable(
      sources, [&] { return fused.forward(); }, [fused](const at::Tensor& d_out) { return fused.backward(d_out); });
}

}  // namespace ragward
