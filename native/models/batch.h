#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "runtime/error.h"

namespace ragward {

inline bool all_within(const std::vector<int64_t>& values, int64_t low, int64_t high) {
  return std::ranges::all_of(values, [&](int64_t value) { return value >= low && value <= high; });
}

// Token ids of several sequences, end to end.
struct Batch {
  std::vector<int64_t> ids, lengths;
  std::vector<int64_t> types;  // one a sequence, for encoders

  void check(int64_t vocabulary, int64_t longest) const {
    require(!lengths.empty() && all_within(lengths, 1, longest), "a sequence that is empty or too long");
    require(std::reduce(lengths.begin(), lengths.end()) == std::ssize(ids), "lengths that do not add up to the ids");
    if (!all_within(ids, 0, vocabulary - 1)) {
      throw Error("MODEL",
                  "The tokenizer gave an id that the model does not have. Use the model's own tokenizer.json.");
    }
  }
};

}  // namespace ragward
