// A random ranking of the points of a tree, from which samples and folds are made.
#pragma once

#include "lapgraph/spatial/kd_tree.hpp"

namespace lapgraph {

/// For each row, its rank in a random order that depends on the seed and on the set of points, but
/// not on the order of the rows. A shuffle would be serial and miss the cache at every step, so
/// each rank is computed alone: a Feistel network permutes the numbers below a power of two, and
/// is applied again until its result is in range.
inline Buffer<Node> draw_ranks(const KdTree& tree, std::uint64_t seed,
                               const Execution& execution = {}) {
  using Word = std::uint64_t;
  const auto mix = [](Word x) {
    x *= 0x9E3779B97F4A7C15;
    return (x ^ x >> 32) * 0xD6E8FEB86659FD93 >> 32;
  };
  const auto n = static_cast<Word>(tree.size());
  int bits = 2;
  while (Word{1} << bits < n) ++bits;
  const int low_bits = bits / 2;
  const Word low_mask = (Word{1} << low_bits) - 1, high_mask = (Word{1} << (bits - low_bits)) - 1;
  Word keys[4];
  for (Word round = 0; round < 4; ++round) keys[round] = mix(mix(seed) + round + 1) << 32;

  Buffer<Node> ranks(tree.size());
  for_each_index(execution, tree.size(), [&](Offset point) {
    auto rank = static_cast<Word>(point);
    do {
      Word low = rank & low_mask, high = rank >> low_bits;
      for (int round = 0; round < 4; round += 2) {
        low ^= mix(high + keys[round]) & low_mask;
        high ^= mix(low + keys[round + 1]) & high_mask;
      }
      rank = high << low_bits | low;
    } while (rank >= n);
    ranks[tree.order()[point]] = static_cast<Node>(rank);
  });
  return ranks;
}

}  // namespace lapgraph
