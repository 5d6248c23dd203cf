// The nearest points that have been offered to each of many queries.
#pragma once

#include <cstring>
#include <limits>
#include <memory>
#include <thread>

#include "lapgraph/core/buffer.hpp"

namespace lapgraph::detail {

/// For each query, the k points that were offered with the least values. Threads may offer at once,
/// and the outcome does not depend on the order of the offers.
class BestLists {
 public:
  BestLists(Offset size, Offset k)
      : k_(k),
        stride_(round_up(k, 4) + 1),
        keys_(size * stride_, -1),
        heads_(new Head[static_cast<std::size_t>(size)]) {
    for (Offset query = 0; query < size; ++query) std::fill_n(&keys_[query * stride_], k, vacant);
  }

  Offset k() const { return k_; }
  bool is_full(Offset query) const { return keys_[query * stride_] != vacant; }
  /// The e-th nearest of a full list, from 0.
  Node point(Offset query, Offset e) const {
    return static_cast<Node>(keys_[query * stride_ + k_ - 1 - e] & low_half);
  }
  float value(Offset query, Offset e) const {
    return value_of(keys_[query * stride_ + k_ - 1 - e]);
  }
  /// No greater value will be kept.
  float limit(Offset query) const { return head(query).limit.load(std::memory_order_relaxed); }

  LAPGRAPH_INLINE void fetch(Offset query) const {
    prefetch(&head(query));
    for (Offset e = 0; e < stride_; e += 8) prefetch(&keys_[query * stride_ + e]);
  }

  /// The value must not be negative. Returns the new limit.
  float offer(Offset query, Node point, float value) {
    std::int32_t bits;
    std::memcpy(&bits, &value, sizeof bits);
    Key* const keys = &keys_[query * stride_];
    Head& own = head(query);
    while (own.busy.exchange(true, std::memory_order_acquire)) std::this_thread::yield();
    const auto insert = [=, key = Key{bits} << 32 | point, end = stride_ - 1]() LAPGRAPH_INLINE {
      // It takes the place of the farthest, or of an earlier offer of the same point. A branch on
      // where it belongs would cost more than this pass over the whole list.
      Key from = 0;
      for (Key e = 0; e < end; ++e) from |= (keys[e] & low_half) == point ? e : 0;
      for (Key e = 0; e < end; ++e) {
        const Key old = keys[e], moved = std::min(old, std::max(keys[e + 1], key));
        keys[e] = e < from ? old : moved;
      }
    };
    vectorized(insert);
    value = value_of(keys[0]);
    own.limit.store(value, std::memory_order_relaxed);
    own.busy.store(false, std::memory_order_release);
    return value;
  }

 private:
  /// The bits of the value, which order as it does, and then the point. A list descends, and is
  /// padded with -1.
  using Key = std::int64_t;
  static constexpr Key vacant = 0x7F800000'7FFFFFFF, low_half = 0xFFFFFFFF;

  static float value_of(Key key) {
    const auto bits = static_cast<std::int32_t>(key >> 32);
    float value;
    std::memcpy(&value, &bits, sizeof bits);
    return value;
  }

  struct Head {
    std::atomic<float> limit{std::numeric_limits<float>::infinity()};
    std::atomic<bool> busy{false};
  };
  Head& head(Offset query) const { return heads_[static_cast<std::size_t>(query)]; }

  Offset k_, stride_;
  Buffer<Key> keys_;
  std::unique_ptr<Head[]> heads_;
};

}  // namespace lapgraph::detail
