#include "models/encoder.h"

#include <ATen/Parallel.h>

#include <atomic>

namespace ragward {
namespace {

// About as many rows as keep a layer's activations in a core's own cache.
constexpr int64_t kShareRows = 256;

struct Share {
  Batch batch;
  std::vector<int64_t> sequences;
};

// Deals the sequences, longest first, to a multiple of `threads` shares of nearly equal size.
std::vector<Share> deal(const Batch& batch, int64_t threads) {
  const int64_t count = std::ssize(batch.lengths), rounds = (std::ssize(batch.ids) - 1) / (threads * kShareRows) + 1;
  std::vector<int64_t> order(count), starts(count);
  std::iota(order.begin(), order.end(), 0);
  std::exclusive_scan(batch.lengths.begin(), batch.lengths.end(), starts.begin(), int64_t{0});
  std::ranges::stable_sort(order, std::greater(), [&](int64_t i) { return batch.lengths[i]; });
  const auto rows = [](const Share& share) { return share.batch.ids.size(); };
  std::vector<Share> shares(std::min(count, rounds * threads));
  for (const int64_t i : order) {
    Share& share = *std::ranges::min_element(shares, {}, rows);
    const auto first = batch.ids.begin() + starts[i];
    share.batch.ids.insert(share.batch.ids.end(), first, first + batch.lengths[i]);
    share.batch.lengths.push_back(batch.lengths[i]);
    share.batch.types.push_back(batch.types[i]);
    share.sequences.push_back(i);
  }
  std::ranges::stable_sort(shares, std::greater(), rows);
  return shares;
}

// Whether threads that each take whole shares would finish at about the same time.
bool balances(const std::vector<Share>& shares, int64_t threads, int64_t rows) {
  std::vector<int64_t> loads(threads);
  for (const Share& share : shares) *std::ranges::min_element(loads) += std::ssize(share.batch.ids);
  return std::ranges::max(loads) * threads <= 1.15 * rows;
}

}  // namespace

Encoder::Encoder(const Spec& spec, const TensorTable& table, const Placement& placement) : placement_(placement) {
  Weights weights(table, placement, Gradients::none);
  network_ = std::make_unique<EncoderNetwork>(spec, weights);
}

at::Tensor Encoder::run(const Batch& batch) const {
  network_->check(batch);
  const auto infer = [&](const Batch& part) {
    const c10::InferenceMode inference;
    return finite_on_cpu(network_->forward(part));
  };
  if (!placement_.device.is_cpu()) return infer(batch);

  // A thread that takes whole sequences through every layer never waits for another, and its data stays in its
  // cache. With too few sequences for that, the threads share each operation instead.
  const std::vector<Share> shares = deal(batch, placement_.threads);
  if (!balances(shares, placement_.threads, std::ssize(batch.ids))) return infer(batch);
  std::vector<at::Tensor> outputs(batch.lengths.size());
  std::atomic<size_t> next = 0;
  at::parallel_for(0, placement_.threads, 1, [&](int64_t, int64_t) {
    for (size_t i; (i = next++) < shares.size();) {
      const auto& [part, sequences] = shares[i];
      const at::Tensor values = infer(part);
      const std::vector<at::Tensor> each = network_->pools() ? values.split(1) : values.split_with_sizes(part.lengths);
      for (size_t j = 0; j < each.size(); j++) outputs[sequences[j]] = each[j];
    }
  });
  return at::cat(outputs);
}

}  // namespace ragward
