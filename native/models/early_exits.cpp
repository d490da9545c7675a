#include "models/early_exits.h"

namespace ragward {
namespace {

// A low head is unsure of everything, so its logits are moved until its floor is this: as clean as the top head finds
// a typical clean text.
constexpr double kFloorLogit = -5;

// Whether the mean of some `width` neighbouring logits is not under the floor. A NaN counts as reaching it.
bool reaches(const float* logits, int64_t count, int64_t width, double floor) {
  width = std::min(width, count);
  for (int64_t i = 0; i + width <= count; i++) {
    if (!(std::reduce(logits + i, logits + i + width) < floor * width)) return true;
  }
  return false;
}

}  // namespace

EarlyExits::EarlyExits(const Spec& spec, Weights& weights) {
  if (!spec.numbers.contains("exitLayers")) return;
  const std::vector<double>&layers = spec.list("exitLayers"), &floors = spec.list("exitFloors");
  const size_t types = floors.empty() ? 0 : spec.size("types");
  require(floors.size() == layers.size() * types, "early exits that do not match its token types");
  // On a GPU, waiting to learn which sequences leave would cost more than their layers do.
  if (!floors.empty() && !weights.placement().device.is_cpu()) return;
  pooled_tokens_ = spec.size("pooledTokens");
  for (size_t i = 0; i < layers.size(); i++) {
    const auto layer = static_cast<int64_t>(layers[i]);
    heads_[layer] = {weights.exact_linear("exits." + std::to_string(layer), 1, spec.size("hidden")),
                     {floors.begin() + i * types, floors.begin() + (i + 1) * types}};
  }
}

at::Tensor EarlyExits::forward(const EncoderBody& body, const Linear& top, const Batch& batch,
                               const std::shared_ptr<Layout>& layout) const {
  if (heads_.begin()->second.floors.empty()) return every_head(body, top, batch, layout);
  const at::Tensor result = at::empty({std::ssize(batch.ids), 1}, at::kFloat);
  at::Tensor places = at::arange(std::ssize(batch.ids), at::kLong);  // in the result, of the rows still running
  std::vector<int64_t> types = batch.types;
  const at::Tensor hidden = body.forward(batch, layout, [&](int64_t layers, Running& running) {
    const auto head = heads_.find(layers);
    if (head == heads_.end()) return;
    const at::Tensor logits = head->second.linear(running.x).contiguous();
    std::vector<int64_t> rows, lengths, kept_types;
    for (size_t i = 0; i < types.size(); i++) {
      const Rows& own = running.layout->sequences()[i].own();
      const float* first = logits.const_data_ptr<float>() + own.begin;
      const double floor = head->second.floors[types[i]];
      if (!reaches(first, own.count, pooled_tokens_, floor)) {
        float* to = result.data_ptr<float>() + places.const_data_ptr<int64_t>()[own.begin];
        std::transform(first, first + own.count, to, [&](float logit) { return logit - floor + kFloorLogit; });
        continue;
      }
      for (int64_t row = 0; row < own.count; row++) rows.push_back(own.begin + row);
      lengths.push_back(own.count);
      kept_types.push_back(types[i]);
    }
    if (kept_types.size() == types.size()) return;
    const at::Tensor index = upload(rows, at::kCPU);
    running = {running.x.index_select(0, index), Layout::of_lengths(lengths, at::kCPU)};
    places = places.index_select(0, index);
    types = kept_types;
  });
  return types.empty() ? result : result.index_copy_(0, places, top(hidden));
}

at::Tensor EarlyExits::every_head(const EncoderBody& body, const Linear& top, const Batch& batch,
                                  const std::shared_ptr<Layout>& layout) const {
  std::vector<at::Tensor> columns;
  const at::Tensor hidden = body.forward(batch, layout, [&](int64_t layers, Running& running) {
    if (heads_.contains(layers)) columns.push_back(heads_.at(layers).linear(running.x));
  });
  columns.push_back(top(hidden));
  return at::cat(columns, 1);
}

}  // namespace ragward
