// Slices of eight nodes, with each weight in a byte. The product is bound by memory, and a
// preconditioner loses next to nothing by weights that are a few per cent off.
#pragma once

#include <cstring>

#include "lapgraph/solve/slices.hpp"
#include "lapgraph/solve/vectors.hpp"

namespace lapgraph::detail {

class WeightedSlices final : public Slices {
 public:
  WeightedSlices(const Rows<>& rows, double heaviest, const Execution& execution)
      : scale_(unit_scale(heaviest)),
        slants_(padded(rows.size()) / height, 0),
        tiles_(pack_slices<Tile>(rows, height, execution,
                                 [&](auto... arguments) { return pack(rows, arguments...); })) {}

  double unit() const override { return scale_ * (0x1p-96 * lift); }
  double lost() const override { return 0x1p-30 / scale_; }

  /// Sums w (x[i] - x[j]), which stays accurate where x is nearly constant.
  void product(const float* x, Offset begin, Offset end, float* out) const override {
#if LAPGRAPH_HAS_AVX2
    if (using_avx2()) return product_avx2(x, begin, end, out);
#endif
    for (Offset i = begin; i < end; i += height, out += height) {
      const float* own = x + i;
      float sums[height] = {};
      for (Offset e = tiles_.offsets[i / height]; e < tiles_.offsets[i / height + 1]; ++e) {
        const float* other = x + tiles_.columns[e];
        const std::array<float, height> weights = lengthen(tiles_.values[e]);
        for (std::size_t r = 0; r < height; ++r)
          sums[r] += weights[r] * ((own[r] - other[r * slants_[i / height]]) * lift);
      }
      std::copy_n(sums, height, out);
    }
  }

 private:
  static constexpr int height = 8;
  /// A weight is five bits of exponent and three of mantissa. Shifted into place they are a float
  /// of about 2^-96 at most, so the differences that it multiplies are lifted.
  struct Tile {
    std::uint8_t weights[height];
  };
  static constexpr int shift = 20;
  static constexpr float lift = 0x1p64f;

  /// For a weight below 2. Rounds down, which keeps relaxation stable, and drops denormals.
  static std::uint8_t shorten(double weight) {
    std::uint64_t bits;
    std::memcpy(&bits, &weight, sizeof bits);
    // Round numbers, summed in two orders, must not fall on both sides of a step.
    const auto code = static_cast<int>((bits + 0x9E37'79B9) >> 49) - 8 * (1023 - 31);
    return static_cast<std::uint8_t>(code < 8 ? 0 : std::min(code, 255));
  }

  static std::array<float, height> lengthen(const Tile& tile) {
    std::uint32_t bits[height];
    for (int r = 0; r < height; ++r) bits[r] = std::uint32_t{tile.weights[r]} << shift;
    std::array<float, height> weights;
    std::memcpy(weights.data(), bits, sizeof bits);
    return weights;
  }

  /// In a mesh, a node has the neighbours of the one before it, moved along by one.
  static bool is_mesh(const Rows<>& rows, Offset begin, Offset end) {
    if (end - begin < height) return false;
    const auto ours = rows[begin + height / 2], before = rows[begin + height / 2 - 1];
    const auto moved = [](Node j, Node previous) { return j == previous + 1; };
    const auto inside = [&](Node j) { return j >= height && j + height <= rows.size(); };
    return std::equal(ours.begin(), ours.end(), before.begin(), before.end(), moved) &&
           std::all_of(rows[begin].begin(), rows[end - 1].end(), inside);
  }

  Offset pack(const Rows<>& rows, Offset begin, Offset end, std::uint32_t* marks, Node* listed,
              Tile* tiles) {
    const bool slant = is_mesh(rows, begin, end);
    if (slant) slants_[begin / height] = 1;
    const double scale = scale_;
    const Node* columns = rows.columns.data();
    const double* weights = rows.values.data();
    std::fill_n(tiles, rows.offsets[end] - rows.offsets[begin], Tile{});
    std::uint32_t count = 0;
    for (Offset i = begin; i < end; ++i) {
      for (Offset e = rows.offsets[i], last = rows.offsets[i + 1]; e < last; ++e) {
        // A mark is a place in the list, counted from 1.
        const Node j = columns[e] - static_cast<Node>(slant * (i - begin));
        const std::uint32_t mark = marks[j], is_new = mark == 0;
        count += is_new;
        const std::uint32_t place = (marks[j] = mark | (count & -is_new)) - 1;
        listed[place] = j;
        tiles[place].weights[i - begin] = shorten(scale * weights[e]);
      }
    }
    for (std::uint32_t e = 0; e < count; ++e) marks[listed[e]] = 0;
    return count;
  }

#if LAPGRAPH_HAS_AVX2
  LAPGRAPH_AVX2 void product_avx2(const float* x, Offset begin, Offset end, float* out) const {
    const Node* columns = tiles_.columns.data();
    const Tile* tiles = tiles_.values.data();
    const auto slice = [&](Offset i, auto slant) LAPGRAPH_AVX2 {
      const __m256 own = _mm256_loadu_ps(x + i) * lift;
      __m256 sums[2] = {};
      const Offset first = tiles_.offsets[i / height], last = tiles_.offsets[i / height + 1];
      for (Offset e = first; e < last; e += slice_step) {
        prefetch(tiles + e + 256);
        prefetch(columns + e + 256);
        for (int k = 0; k < slice_step; ++k) {
          const __m256i codes = _mm256_cvtepu8_epi32(_mm_loadu_si64(tiles + e + k));
          const __m256 weights = _mm256_castsi256_ps(_mm256_slli_epi32(codes, shift));
          const float* at = x + columns[e + k];
          const __m256 other = slant ? _mm256_loadu_ps(at) : _mm256_broadcast_ss(at);
          const __m256 drops = _mm256_fnmadd_ps(other, _mm256_set1_ps(lift), own);
          sums[k % 2] = _mm256_fmadd_ps(weights, drops, sums[k % 2]);
        }
      }
      _mm256_storeu_ps(out + (i - begin), sums[0] + sums[1]);
    };
    for (Offset i = begin; i < end; i += height) {
      slants_[i / height] ? slice(i, std::true_type{}) : slice(i, std::false_type{});
    }
  }
#endif

  double scale_;
  /// Where this is 1, a slice's tiles are diagonals: its node r is joined to the listed node plus
  /// r. A mesh has a seventh as many of those.
  Buffer<std::uint8_t> slants_;
  Rows<Tile> tiles_;
};

}  // namespace lapgraph::detail
