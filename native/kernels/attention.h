// Fused attention for one key-value head. Scores are held as [key, query], a block of queries at a time, so that the
// softmax runs down the lanes with no horizontal sums. The query heads that share the keys are just more columns.
#pragma once

#include "kernels/attention_lanes.h"
#include "kernels/rowwise.h"
#include "kernels/small_product.h"

namespace ragward::kernels {
namespace {

constexpr float kHidden = -1e30f;

template <class Lanes>
class QueryBlock {
 public:
  QueryBlock(const Head& head, int64_t first)
      : h_(head),
        lanes_(head.dim / Lanes::kNumbers),
        first_(first),
        count_(lesser(kQueryBlock, head.queries * head.group - first)),
        width_((count_ + kWidth - 1) / kWidth * kWidth),
        q_(head.scratch),
        turned_(q_ + kQueryBlock * head.dim),
        rows_(turned_ + kQueryBlock * head.dim),
        d_out_(rows_ + kQueryBlock * head.dim),
        p_(d_out_ + kQueryBlock * head.dim),
        spare_(p_ + kQueryBlock * head.keys) {
    first_key_ = h_.window ? greater<int64_t>(0, position(0) - h_.window + 1) : 0;
    first_key_ -= first_key_ % Lanes::kNumbers;
    const int64_t last = position(count_ - 1);
    keys_ = (h_.causal ? last + 1 : h_.window ? lesser(h_.keys, last + h_.window) : h_.keys) - first_key_;
    k_ = h_.k + first_key_ * lanes_;
    v_ = h_.v + first_key_ * lanes_;
  }

  void forward(float* out) {
    exponentiate_scores();
    const int64_t key_lanes = (keys_ + Lanes::kNumbers - 1) / Lanes::kNumbers;
    small_product<Lanes>({{p_, 1, kQueryBlock}, v_, h_.dim, rows_, h_.dim, count_, h_.dim, key_lanes});
    scatter(out, h_.out_stride, [&](int64_t column) { return reciprocal_[column]; });
  }

  void backward(const HeadGradients& d) {
    gather(d.out, h_.out_stride, 1.f, d_out_);
    if (is_zero(d_out_, count_ * h_.dim)) return;
    exponentiate_scores();
    float* ds = spare_;
    turn(d_out_);
    small_product<Lanes>({{v_, h_.dim, 1}, turned_, kQueryBlock, ds, kQueryBlock, keys_, width_, h_.dim});
    for (int64_t c = 0; c < width_; c += kWidth) {
      const Floats reciprocal = load(reciprocal_ + c);
      Floats mean{};
      for (int64_t at = c; at < keys_ * kQueryBlock; at += kQueryBlock) {
        const Floats p = load(p_ + at) * reciprocal;
        store(p_ + at, p);
        mean += p * load(ds + at);
      }
      // q_ carries scale * log2(e), so dividing by the second here makes the product with it right for the keys.
      for (int64_t at = c; at < keys_ * kQueryBlock; at += kQueryBlock) {
        store(ds + at, load(p_ + at) * (load(ds + at) - mean) * (1.f / kLog2e));
      }
    }
    const int64_t offset = first_key_ * h_.dim;
    small_product<Lanes>({{p_, kQueryBlock, 1}, d_out_, h_.dim, d.v + offset, h_.dim, keys_, h_.dim, count_, true});
    small_product<Lanes>({{ds, kQueryBlock, 1}, q_, h_.dim, d.k + offset, h_.dim, keys_, h_.dim, count_, true});
    small_product<Lanes>({{ds, 1, kQueryBlock}, k_, h_.dim, rows_, h_.dim, count_, h_.dim, keys_});
    scatter(d.q, h_.q_stride, [&](int64_t) { return h_.scale * kLog2e; });
  }

 private:
  int64_t position(int64_t column) const { return h_.keys - h_.queries + (first_ + column) / h_.group; }

  // Calls visit(column, offset of that query head in a matrix with this row stride).
  template <class Visit>
  ALWAYS_INLINE void each_column(int64_t stride, Visit visit) const {
    int64_t row = first_ / h_.group, head = first_ % h_.group;
    for (int64_t column = 0; column < count_; column++) {
      visit(column, row * stride + head * h_.dim);
      if (++head == h_.group) head = 0, row++;
    }
  }

  void gather(const float* from, int64_t stride, float factor, float* to) const {
    const int64_t lanes = lanes_;
    each_column(stride, [&](int64_t column, int64_t at) {
      for (int64_t i = 0; i < lanes; i += kWidth)
        store(to + column * lanes + i, Lanes::read(from + at + i * Lanes::kNumbers, factor));
    });
    for (int64_t i = count_ * lanes; i < width_ * lanes; i += kWidth) store(to + i, Floats{});
  }

  template <class Factor>
  void scatter(float* to, int64_t stride, Factor factor) const {
    const int64_t dim = h_.dim;
    each_column(stride, [&](int64_t column, int64_t at) {
      for (int64_t i = 0; i < dim; i += kWidth) store(to + at + i, load(rows_ + column * dim + i) * factor(column));
    });
  }

  void turn(const float* rows) {
    for (int64_t c = 0; c < width_; c += kWidth) {
      for (int64_t i = 0; i < lanes_; i += kWidth) {
        transpose_square(rows + c * lanes_ + i, lanes_, turned_ + i * kQueryBlock + c, kQueryBlock);
      }
    }
  }

  // Leaves the softmax's numerators in p_, and one over their sums in reciprocal_.
  void exponentiate_scores() {
    gather(h_.q, h_.q_stride, h_.scale * kLog2e, q_);
    turn(q_);
    small_product<Lanes>({{k_, lanes_, 1}, turned_, kQueryBlock, p_, kQueryBlock, keys_, width_, lanes_});
    if (h_.relative) add_relative_scores(*h_.relative);
    if (h_.causal || h_.window) hide_keys();
    float* const p = p_;
    const int64_t end = keys_ * kQueryBlock;
    for (int64_t c = 0; c < width_; c += kWidth) {
      Floats top = load(p + c), other = load(p + end - kQueryBlock + c);
      for (int64_t at = c; at + kQueryBlock < end; at += 2 * kQueryBlock) {
        top = greater(top, load(p + at));
        other = greater(other, load(p + at + kQueryBlock));
      }
      store(reciprocal_ + c, 1.f / Lanes::exponentiate(p + c, keys_, greater(top, other)));
    }
  }

  void hide_keys() {
    const int32_t farthest = h_.window ? h_.window - 1 : INT32_MAX, nearest = h_.causal ? 0 : -farthest;
    for (int64_t c = 0; c < width_; c += kWidth) {
      Ints distance;
      for (int i = 0; i < kWidth; i++) distance[i] = position(lesser(c + i, count_ - 1)) - first_key_;
      const int64_t from = h_.window ? 0 : distance[0];
      distance -= static_cast<int32_t>(from);
      for (int64_t at = from * kQueryBlock + c; at < keys_ * kQueryBlock; at += kQueryBlock, distance -= 1) {
        store(p_ + at, (distance < nearest) | (distance > farthest) ? splat(kHidden) : load(p_ + at));
      }
    }
  }

  // Each term is a product with the positions in reach of a strip, then read along its diagonals.
  void add_relative_scores(const RelativeHead& r) {
    const int64_t distances = 2 * r.reach + 1, origin = position(0) - first_key_ + r.reach;
    for (int64_t c = 0; c < width_; c += kWidth) {
      const float* keys = r.keys + (origin + c - (keys_ - 1)) * lanes_;
      small_product<Lanes>(
          {{keys, lanes_, 1}, turned_ + c, kQueryBlock, spare_, kWidth, keys_ + kWidth - 1, kWidth, lanes_});
      // Lane i of the sum comes from row i further down: a shift by each bit of i in turn.
      for (int step = 1; step < kWidth; step *= 2) {
        const Ints moved = (lane_indices() & step) != 0;
        for (int64_t at = 0; at < (keys_ + kWidth - 2 * step) * kWidth; at += kWidth) {
          store(spare_ + at, moved ? load(spare_ + at + step * kWidth) : load(spare_ + at));
        }
      }
      for (int64_t key = 0; key < keys_; key++) {
        float* score = p_ + key * kQueryBlock + c;
        store(score, load(score) + load(spare_ + (keys_ - 1 - key) * kWidth));
      }
    }
    const int64_t strip = width_ + kWidth;
    for (int64_t key = 0; key < keys_; key += kWidth) {
      const int64_t rows = lesser<int64_t>(kWidth, keys_ - key);
      const float* queries = r.queries + origin - key - (kWidth - 1);
      small_product<Lanes>({{k_ + key * lanes_, lanes_, 1}, queries, distances, spare_, strip, rows, strip, lanes_});
      for (int64_t row = 0; row < rows; row++) {
        for (int64_t c = 0; c < width_; c += kWidth) {
          float* score = p_ + (key + row) * kQueryBlock + c;
          store(score, load(score) + load(spare_ + row * strip + kWidth - 1 - row + c) * (h_.scale * kLog2e));
        }
      }
    }
  }

  const Head h_;
  const int64_t lanes_, first_, count_, width_;
  float *const q_, *const turned_, *const rows_, *const d_out_, *const p_, *const spare_;
  int64_t first_key_, keys_;
  const float *k_, *v_;
  float reciprocal_[kQueryBlock];
};

template <class Lanes>
void attend(const Head& head, float* out) {
  for (int64_t first = 0; first < head.queries * head.group; first += kQueryBlock)
    QueryBlock<Lanes>(head, first).forward(out);
}

void attend_backward(const Head& head, const HeadGradients& d) {
  for (int64_t first = 0; first < head.queries * head.group; first += kQueryBlock)
    QueryBlock<Singles>(head, first).backward(d);
}

}  // namespace
}  // namespace ragward::kernels
