// Slices of sixteen nodes, for a graph whose weights are all 1.
//
// Neighbours are listed in pairs (j, j + 1) with j even. A node is joined to neither, one or both,
// so two bits choose its term from {0, x[j], x[j + 1], x[j] + x[j + 1]}: one shuffle for eight
// nodes. The product is exact if every degree times every x is an integer below 2^23.
#pragma once

#include <cstring>

#include "lapgraph/solve/slices.hpp"

namespace lapgraph::detail {

class UnweightedSlices final : public Slices {
 public:
  UnweightedSlices(const Rows<>& rows, const Execution& execution)
      : pairs_(pack_slices<Choices>(rows, height, execution,
                                    [&](auto... arguments) { return pack(rows, arguments...); })),
        degrees_(padded(rows.size())) {
    for_each_index(execution, degrees_.size(), [&](Offset i) {
      degrees_[i] = static_cast<float>(i < rows.size() ? rows.length(i) : 0);
    });
  }

  double unit() const override { return 1; }
  double lost() const override { return 0; }

  void product(const float* x, Offset begin, Offset end, float* out) const override {
#if LAPGRAPH_HAS_AVX2
    if (using_avx2()) return product_avx2(x, begin, end, out);
#endif
    for (Offset i = begin; i < end; i += height, out += height) {
      float sums[height] = {};
      for (Offset e = pairs_.offsets[i / height]; e < pairs_.offsets[i / height + 1]; ++e) {
        const float first = x[pairs_.columns[e]], second = x[pairs_.columns[e] + 1];
        float to_first[height], to_second[height];
        for (int r = 0; r < height; r += 4) {
          const Joined& four = joined[pairs_.values[e] >> 2 * r & 255];
          std::memcpy(to_first + r, four.first, sizeof four.first);
          std::memcpy(to_second + r, four.second, sizeof four.second);
        }
        LAPGRAPH_LANES
        for (int r = 0; r < height; ++r) sums[r] += to_first[r] * first + to_second[r] * second;
      }
      for (int r = 0; r < height; ++r) sums[r] = degrees_[i + r] * x[i + r] - sums[r];
      std::copy_n(sums, height, out);
    }
  }

 private:
  static constexpr int height = 16;
  /// Bits 2r and 2r + 1 say whether node r of the slice is joined to j and to j + 1.
  using Choices = std::uint32_t;
  /// A byte of choices as weights, in which form the portable product vectorises.
  struct Joined {
    float first[4], second[4];
  };
  static constexpr std::array<Joined, 256> joined = [] {
    std::array<Joined, 256> table{};
    for (std::size_t byte = 0; byte < 256; ++byte) {
      for (int k = 0; k < 4; ++k) {
        table[byte].first[k] = byte >> 2 * k & 1;
        table[byte].second[k] = byte >> (2 * k + 1) & 1;
      }
    }
    return table;
  }();

  static Offset pack(const Rows<>& rows, Offset begin, Offset end, Choices* marks, Node* listed,
                     Choices* choices) {
    Offset singles = 0, pairs = 0;
    for (Offset i = begin; i < end; ++i) {
      const Choices bit = Choices{1} << 2 * (i - begin);
      for (const Node j : rows[i]) {
        const Choices before = marks[j];
        marks[j] = before | bit;
        listed[singles] = j;
        singles += before == 0;
      }
    }
    for (Offset e = 0; e < singles; ++e) {
      const Node j = listed[e] & ~1;
      const Choices both = std::exchange(marks[j], 0) | std::exchange(marks[j + 1], 0) << 1;
      listed[pairs] = j;
      choices[pairs] = both;
      pairs += both != 0;
    }
    return pairs;
  }

#if LAPGRAPH_HAS_AVX2
  LAPGRAPH_AVX2 void product_avx2(const float* x, Offset begin, Offset end, float* out) const {
    const Node* columns = pairs_.columns.data();
    const Choices* choices = pairs_.values.data();
    const __m256i low_shifts = _mm256_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14);
    const __m256i high_shifts = _mm256_add_epi32(low_shifts, _mm256_set1_epi32(16));
    // With a pair (a, b) in every two lanes, these make (0, a, b, a) and add (0, 0, 0, b).
    const __m256i spread = _mm256_set_epi64x(0x03020100'07060504, 0x03020100'80808080,
                                             0x03020100'07060504, 0x03020100'80808080);
    const __m256 last_lane = _mm256_setr_ps(0, 0, 0, 1, 0, 0, 0, 1);
    for (Offset i = begin; i < end; i += height, out += height) {
      __m256 low = _mm256_setzero_ps(), high = low;
      const Offset first = pairs_.offsets[i / height], last = pairs_.offsets[i / height + 1];
      for (Offset step = first; step < last; step += slice_step) {
        prefetch(columns + step + 256);
        prefetch(choices + step + 256);
        for (Offset k = 0; k < slice_step; ++k) {
          const __m256i pair = _mm256_broadcastq_epi64(_mm_loadu_si64(x + columns[step + k]));
          const __m256 terms =
              _mm256_fmadd_ps(_mm256_castsi256_ps(pair), last_lane,
                              _mm256_castsi256_ps(_mm256_shuffle_epi8(pair, spread)));
          const __m256i chosen = _mm256_set1_epi32(static_cast<int>(choices[step + k]));
          low += _mm256_permutevar_ps(terms, _mm256_srlv_epi32(chosen, low_shifts));
          high += _mm256_permutevar_ps(terms, _mm256_srlv_epi32(chosen, high_shifts));
        }
      }
      const float *own = x + i, *degree = degrees_.data() + i;
      _mm256_storeu_ps(out, _mm256_fmsub_ps(_mm256_loadu_ps(degree), _mm256_loadu_ps(own), low));
      _mm256_storeu_ps(
          out + 8, _mm256_fmsub_ps(_mm256_loadu_ps(degree + 8), _mm256_loadu_ps(own + 8), high));
    }
  }
#endif

  Rows<Choices> pairs_;
  Buffer<float> degrees_;
};

}  // namespace lapgraph::detail
