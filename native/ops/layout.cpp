#include "ops/layout.h"

#include <numeric>

#include "runtime/placement.h"

namespace ragward {

int64_t Sequence::length() const {
  int64_t total = 0;
  for (const Rows& rows : context) total += rows.count;
  return total;
}

Layout::Layout(std::vector<Sequence> sequences, std::vector<int64_t> source_rows, at::Device device)
    : sequences_(std::move(sequences)), source_rows_(std::move(source_rows)) {
  std::vector<int64_t> positions;
  for (const Sequence& sequence : sequences_) {
    const int64_t length = sequence.length();
    longest_ = std::max(longest_, length);
    for (int64_t position = length - sequence.own().count; position < length; position++) positions.push_back(position);
  }
  positions_ = upload(positions, device);
}

std::shared_ptr<Layout> Layout::of_lengths(const std::vector<int64_t>& lengths, at::Device device) {
  std::vector<Sequence> sequences;
  int64_t rows = 0;
  for (const int64_t length : lengths) {
    sequences.push_back({{{0, rows, length}}});
    rows += length;
  }
  return std::make_shared<Layout>(std::move(sequences), std::vector{rows}, device);
}

at::Tensor Layout::first_rows() const {
  std::vector<int64_t> rows;
  for (const Sequence& sequence : sequences_) rows.push_back(sequence.own().begin);
  return upload(rows, positions_.device());
}

const at::Tensor& Layout::bounds() {
  if (bounds_.defined()) return bounds_;
  std::vector<int64_t> rows{0};
  for (const Sequence& sequence : sequences_) rows.push_back(rows.back() + sequence.own().count);
  return bounds_ = upload(rows, positions_.device()).to(at::kInt);
}

Layout::Padded& Layout::padded() {
  if (padded_.queries.defined()) return padded_;
  std::vector<int64_t> starts(source_rows_.size()), queries, keys, unpad, lengths;
  std::exclusive_scan(source_rows_.begin(), source_rows_.end(), starts.begin(), int64_t{0});
  int64_t most_queries = 0;
  for (const Sequence& sequence : sequences_) most_queries = std::max(most_queries, sequence.own().count);
  for (const Sequence& sequence : sequences_) {
    // Padding repeats a real query, so that no row of the softmax is wholly hidden.
    const Rows& own = sequence.own();
    for (int64_t i = 0; i < own.count; i++) unpad.push_back(std::ssize(queries) + i);
    for (int64_t i = 0; i < most_queries; i++) queries.push_back(own.begin + std::min(i, own.count - 1));
    for (const Rows& rows : sequence.context) {
      for (int64_t i = 0; i < rows.count; i++) keys.push_back(starts[rows.source] + rows.begin + i);
    }
    lengths.push_back(sequence.length());
    keys.resize(lengths.size() * longest_, own.begin);
  }
  const at::Device device = positions_.device();
  const at::Tensor key_positions = at::arange(longest_, positions_.options());
  padded_.queries = upload(queries, device);
  padded_.keys = upload(keys, device);
  padded_.unpad = upload(unpad, device);
  padded_.distances = positions_.index_select(0, padded_.queries).view({-1, 1, most_queries, 1}) - key_positions;
  padded_.present = key_positions < upload(lengths, device).view({-1, 1, 1, 1});
  return padded_;
}

}  // namespace ragward
