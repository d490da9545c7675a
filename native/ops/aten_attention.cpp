#include "ops/aten_attention.h"

#include <ATen/SDPBackend.h>

#include "ops/differentiable.h"

namespace ragward {
namespace {

at::Tensor visible_keys(const Attention& a, Layout::Padded& padded) {
  at::Tensor& mask = padded.masks[{a.causal, a.window}];
  if (mask.defined()) return mask;
  mask = padded.present;
  if (a.causal) mask = mask & (padded.distances >= 0);
  if (a.window) mask = mask & (padded.distances.abs() < a.window);
  return mask;
}

at::Tensor relative_scores(const Attention& a, const at::Tensor& q, const at::Tensor& k, const at::Tensor& distances) {
  const int64_t length = k.size(2), first = a.relative.keys.size(1) / 2 - length;
  const at::Tensor index = (distances + length).expand({-1, a.heads, -1, -1});
  const at::Tensor by_query = q.matmul(a.relative.keys.narrow(1, first, 2 * length).mT()).gather(3, index);
  const at::Tensor by_key = k.matmul(a.relative.queries.narrow(2, first, 2 * length)).gather(3, index.mT()).mT();
  return (by_query + by_key) * a.scale;
}

// One call over the whole batch, padded for this operation alone.
at::Tensor padded_attention(const Attention& a, const Tensors& sources, Layout& layout) {
  Layout::Padded& padded = layout.padded();
  const int64_t count = std::ssize(layout.sequences()), width = a.heads * a.dim;
  const auto by_head = [&](const at::Tensor& rows, int64_t heads) {
    return rows.view({count, -1, heads, a.dim}).transpose(1, 2);
  };
  Tensors parts;
  for (const at::Tensor& source : sources) parts.push_back(source.slice(1, width));
  const at::Tensor all = parts.size() == 1 ? parts[0] : at::cat(parts);
  const at::Tensor q = by_head(sources[0].slice(1, 0, width).index_select(0, padded.queries), a.heads);
  Tensors kv = by_head(all.index_select(0, padded.keys), 2 * a.kv_heads).chunk(2, 1);
  if (a.heads != a.kv_heads) {
    for (at::Tensor& part : kv) part = part.repeat_interleave(a.heads / a.kv_heads, 1);
  }
  at::Tensor mask = visible_keys(a, padded);
  if (a.relative.keys.defined()) mask = relative_scores(a, q, kv[0], padded.distances).masked_fill(~mask, -INFINITY);
  const at::Tensor out = at::scaled_dot_product_attention(q, kv[0], kv[1], mask, 0, false, a.scale);
  return out.transpose(1, 2).reshape({-1, width}).index_select(0, padded.unpad);
}

// FlashAttention takes packed sequences as they are, but no bias, no fp32 and no GPU older than Ampere.
bool can_stay_packed(const Attention& a, const Tensors& sources) {
  const at::Tensor& qkv = sources[0];
  if (qkv.is_cpu() || qkv.scalar_type() != at::kBFloat16 || a.dim % 8 != 0) return false;
  if (a.causal || a.relative.keys.defined() || a.heads != a.kv_heads || sources.size() > 1) return false;
  if (qkv.is_meta()) return true;
  // ATen chooses one of these two only where FlashAttention runs.
  const at::Tensor sample = qkv.view({1, -1, 3 * a.heads, a.dim}).transpose(1, 2);
  const auto choice = static_cast<at::SDPBackend>(at::_fused_sdp_choice(sample, sample, sample));
  return choice == at::SDPBackend::flash_attention || choice == at::SDPBackend::cudnn_attention;
}

at::Tensor packed_attention(const Attention& a, const at::Tensor& qkv, Layout& layout) {
  const Tensors parts = qkv.view({-1, 3, a.heads, a.dim}).unbind(1);
  const at::Tensor& bounds = layout.bounds();
  const std::optional<int64_t> reach = a.window ? std::optional(a.window - 1) : std::nullopt;
  const auto result = at::_flash_attention_forward(parts[0], parts[1], parts[2], bounds, bounds, layout.longest(),
                                                   layout.longest(), /*dropout_p=*/0, /*is_causal=*/false,
                                                   /*return_debug_mask=*/false, a.scale, reach, reach);
  return std::get<0>(result).flatten(1);
}

}  // namespace

at::Tensor aten_attention(const Attention& a, const Tensors& sources, Layout& layout) {
  return can_stay_packed(a, sources) ? packed_attention(a, sources[0], layout) : padded_attention(a, sources, layout);
}

}  // namespace ragward
