#pragma once

#include <ATen/ATen.h>

#include <map>
#include <vector>

namespace ragward {

// Rows of one of the batches that a layer can see: source 0 is the batch itself, the others came before it.
struct Rows {
  int64_t source, begin, count;
};

// One sequence of a packed batch. Its context runs from the first token ever given to it to its own rows.
struct Sequence {
  std::vector<Rows> context;

  const Rows& own() const { return context.back(); }
  int64_t length() const;
};

// Sequences packed end to end, without padding.
class Layout {
 public:
  // Index tensors for the kernels that need a padded batch.
  struct Padded {
    at::Tensor queries;    // [sequences * most queries], rows of the batch
    at::Tensor keys;       // [sequences * most keys], rows of all the sources end to end
    at::Tensor unpad;      // [rows], places in the padded queries
    at::Tensor distances;  // [sequences, 1, most queries, most keys], query position minus key position
    at::Tensor present;    // [sequences, 1, 1, most keys]
    std::map<std::pair<bool, int64_t>, at::Tensor> masks;
  };

  // `source_rows` has the size of each source.
  Layout(std::vector<Sequence> sequences, std::vector<int64_t> source_rows, at::Device device);
  // Sequences with nothing before them.
  static std::shared_ptr<Layout> of_lengths(const std::vector<int64_t>& lengths, at::Device device);

  const std::vector<Sequence>& sequences() const { return sequences_; }
  int64_t longest() const { return longest_; }
  const at::Tensor& positions() const { return positions_; }
  at::Tensor first_rows() const;
  // int32: the first row of each sequence, and then the number of rows.
  const at::Tensor& bounds();
  Padded& padded();

 private:
  std::vector<Sequence> sequences_;
  std::vector<int64_t> source_rows_;
  int64_t longest_ = 0;
  at::Tensor positions_, bounds_;
  Padded padded_;
};

}  // namespace ragward
