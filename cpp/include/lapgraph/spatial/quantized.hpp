// Squared distances from dot products of 16-bit integers, of which a processor makes twice as many
// as of floats. Each vector is scaled to the length 32767, so no sum overflows. The sums are exact,
// so every instruction set gives the same bits.
#pragma once

#include <cmath>
#include <cstring>
#include <limits>

#include "lapgraph/core/buffer.hpp"
#include "lapgraph/core/lanes.hpp"
#include "lapgraph/core/parallel.hpp"

namespace lapgraph::detail {

/// Bounds the error of a squared distance, as a share of the sum of the two squared norms.
inline float quantized_error(int dims) {
  return static_cast<float>(1.05 * std::sqrt(dims) / 32767 + (dims / 8 + 32) * 1.2e-7);
}

/// Vectors, padded with zeros. For AVX2, each `Group` of them is interleaved two coordinates at a
/// time.
template <int Group>
class Quantized {
 public:
  /// Makes room for `count` vectors, whose distances are to be lowered by the share `slack` of
  /// their squared norms. Places past the last get a start that no limit lets through.
  void reset(Offset count, int dims, float slack) {
    size_ = count, dims_ = dims, slack_ = slack;
    interleaved_ = Group > 1 && using_avx2();
    const Offset padded = round_up(count, 48);
    storage_.resize(padded * length() + 32);
    first_ = static_cast<Offset>((0 - reinterpret_cast<std::uintptr_t>(storage_.data())) % 64 / 2);
    const Offset whole = count / Group * Group, unused = round_up(count, Group > 1 ? Group : 6);
    std::fill(place(whole), place(unused), std::int16_t{0});
    starts.assign(padded, std::numeric_limits<float>::quiet_NaN());
    units.assign(padded, 0);
    limits.assign(padded, -std::numeric_limits<float>::infinity());
    row_.assign(length(), 0);
  }

  void set(Offset i, const float* x) {
    std::int16_t* const row = interleaved_ ? row_.data() : place(i);
    std::fill_n(row + length() - 8, 8, std::int16_t{0});
    const float squared = vectorized([=, dims = dims_]() LAPGRAPH_INLINE {
      using Sums = Lanes<float, 16>;
      Sums sums = Sums::all(0);
      int k = 0;
      for (; k + Sums::width <= dims; k += Sums::width) {
        sums = sums + Sums::load(x + k) * Sums::load(x + k);
      }
      float parts[Sums::width];
      sums.store(parts);
      float sum = sum_over(0, Sums::width, [&](Offset lane) { return parts[lane]; });
      for (; k < dims; ++k) sum += x[k] * x[k];
      const float factor = sum > 1e-32f ? 32767 / std::sqrt(sum) : 0;
      for (k = 0; k < dims; ++k) {
        // Beside 1.5 * 2^23 a float has no fraction, and its low bits are the rounded number.
        const float shifted = x[k] * factor + 12582912.0f;
        std::int32_t bits;
        std::memcpy(&bits, &shifted, sizeof bits);
        row[k] = static_cast<std::int16_t>(bits);
      }
      return sum;
    });
    starts[i] = squared > 1e-32f ? squared * (1 - slack_) : -1e-32f / quantized_error(dims_);
    units[i] = std::sqrt(2 * squared) / 32767;
    if (interleaved_) {
      std::int16_t* const to = place(i / Group * Group) + 2 * (i % Group);
      for (Offset k = 0, end = pairs(); k < end; ++k)
        std::memcpy(to + 2 * Group * k, row + 2 * k, 4);
    }
  }

  Offset size() const { return size_; }
  Offset pairs() const { return (dims_ + 1) / 2; }
  Offset length() const { return round_up(dims_, 8); }
  bool interleaved() const { return interleaved_; }
  /// The coordinates of the group that starts at vector i.
  const std::int16_t* group(Offset i) const { return storage_.data() + first_ + i * length(); }

  /// A pair's value is its two starts less its two units times its dot product. It passes if that
  /// is within either limit.
  Buffer<float> starts, units, limits;

 private:
  std::int16_t* place(Offset i) { return storage_.data() + first_ + i * length(); }

  Offset size_ = 0, first_ = 0;
  int dims_ = 0;
  float slack_ = 0;
  bool interleaved_ = false;
  Buffer<std::int16_t> storage_, row_;
};

inline constexpr int panel_queries = 6, panel_points = 16;
using QuantizedQueries = Quantized<1>;
using QuantizedPoints = Quantized<panel_points>;

/// Where a product of 6 queries and 16 points leaves its values, and a bit for each that passed.
struct Products {
  float* values;
  Offset stride;
  std::uint16_t passed[panel_queries] = {};
};

/// Compilers know this form of a dot product, and have multiply-adds of integers for it.
inline bool multiply_portably(const QuantizedQueries& queries, Offset q0,
                              const QuantizedPoints& points, Offset p0, Products& out) {
  const Offset length = points.length() / 8 * 8;  // Shows that the loop has no remainder.
  std::int32_t sums[panel_queries][panel_points];
  for (int q = 0; q < panel_queries; q += 3) {
    for (int p = 0; p < panel_points; p += 2) {
      const std::int16_t *a = queries.group(q0 + q), *b = a + length, *c = b + length;
      const std::int16_t *x = points.group(p0 + p), *y = x + length;
      std::int32_t ax = 0, ay = 0, bx = 0, by = 0, cx = 0, cy = 0;
      for (Offset k = 0; k < length; ++k) {
        ax += a[k] * x[k], bx += b[k] * x[k], cx += c[k] * x[k];
        ay += a[k] * y[k], by += b[k] * y[k], cy += c[k] * y[k];
      }
      sums[q][p] = ax, sums[q + 1][p] = bx, sums[q + 2][p] = cx;
      sums[q][p + 1] = ay, sums[q + 1][p + 1] = by, sums[q + 2][p + 1] = cy;
    }
  }
  unsigned any = 0;
  for (int q = 0; q < panel_queries; ++q) {
    float values[panel_points];
    int passing = 0;
    const float *starts = &points.starts[p0], *units = &points.units[p0],
                *limits = &points.limits[p0];
    const float start = queries.starts[q0 + q], unit = queries.units[q0 + q],
                limit = queries.limits[q0 + q];
    LAPGRAPH_LANES
    for (int p = 0; p < panel_points; ++p) {
      values[p] = (starts[p] + start) - units[p] * unit * static_cast<float>(sums[q][p]);
      passing += (values[p] <= limits[p]) | (values[p] <= limit);
    }
    std::copy_n(values, panel_points, out.values + q * out.stride);
    unsigned set = 0;
    for (int p = 0; passing > 0 && p < panel_points; ++p) {
      set |= unsigned{values[p] <= std::max(limits[p], limit)} << p;
    }
    any |= out.passed[q] = static_cast<std::uint16_t>(set);
  }
  return any != 0;
}

#if LAPGRAPH_HAS_AVX2
LAPGRAPH_AVX2 inline bool multiply_avx2(const QuantizedQueries& queries, Offset q0,
                                        const QuantizedPoints& points, Offset p0, Products& out) {
  const Offset length = points.length();
  const std::int16_t* a = queries.group(q0);
  const auto* x = reinterpret_cast<const __m256i*>(points.group(p0));
  __m256i sums[2 * panel_queries] = {};
  for (const std::int16_t* end = a + 2 * points.pairs(); a < end; a += 2, x += 2) {
    const __m256i low = x[0], high = x[1];
#pragma GCC unroll 6
    for (int q = 0; q < panel_queries; ++q) {
      std::int32_t pair;
      std::memcpy(&pair, a + q * length, sizeof pair);
      const __m256i both = _mm256_set1_epi32(pair);
      sums[2 * q] = _mm256_add_epi32(sums[2 * q], _mm256_madd_epi16(both, low));
      sums[2 * q + 1] = _mm256_add_epi32(sums[2 * q + 1], _mm256_madd_epi16(both, high));
      // The loop needs every register. This keeps the compiler from reordering it, and spilling.
      asm volatile("" : "+x"(sums[2 * q]), "+x"(sums[2 * q + 1]));
    }
  }
  const float *starts = &points.starts[p0], *units = &points.units[p0],
              *limits = &points.limits[p0];
  const float *start = &queries.starts[q0], *unit = &queries.units[q0],
              *limit = &queries.limits[q0];
  float* const values = out.values;
  const Offset stride = out.stride;
  unsigned any = 0;
#pragma GCC unroll 6
  for (int q = 0; q < panel_queries; ++q) {
    unsigned set = 0;
#pragma GCC unroll 2
    for (int p = 0; p < panel_points; p += 8) {
      const __m256 value =
          (_mm256_loadu_ps(starts + p) + start[q]) -
          _mm256_loadu_ps(units + p) * unit[q] * _mm256_cvtepi32_ps(sums[2 * q + p / 8]);
      const __m256 most = _mm256_max_ps(_mm256_loadu_ps(limits + p), _mm256_set1_ps(limit[q]));
      set |= static_cast<unsigned>(_mm256_movemask_ps(_mm256_cmp_ps(value, most, _CMP_LE_OQ))) << p;
      _mm256_storeu_ps(values + q * stride + p, value);
    }
    any |= out.passed[q] = static_cast<std::uint16_t>(set);
  }
  return any != 0;
}
#endif

/// The one that suits these points. It returns whether any pair passed.
inline auto quantized_product([[maybe_unused]] const QuantizedPoints& points) {
#if LAPGRAPH_HAS_AVX2
  if (points.interleaved()) return &multiply_avx2;
#endif
  return &multiply_portably;
}

/// The place of the lowest bit that is set.
inline int lowest_bit(std::uint64_t set) {
  // Such a power of two, as a float, holds the bit's number in its exponent.
  const auto lowest = static_cast<float>(static_cast<std::int64_t>(set & (0 - set)));
  std::int32_t bits;
  std::memcpy(&bits, &lowest, sizeof bits);
  return (bits >> 23 & 255) - 127;
}

/// Calls visit(query, point, value) for the pairs that pass, among the points from about `first`
/// on. `visit` may lower the limits.
template <class Visit>
void each_passing(const QuantizedQueries& queries, const QuantizedPoints& points, Offset first,
                  Visit&& visit) {
  const auto multiply = quantized_product(points);
  float values[panel_queries * panel_points];
  Products products{values, panel_points};
  for (Offset p0 = first / panel_points * panel_points; p0 < points.size(); p0 += panel_points) {
    for (Offset q0 = 0; q0 < queries.size(); q0 += panel_queries) {
      if (!multiply(queries, q0, points, p0, products)) continue;
      for (int half = 0; half < panel_queries; half += 3) {
        std::uint64_t set = 0;
        for (int q = 0; q < 3; ++q) set |= std::uint64_t{products.passed[half + q]} << 16 * q;
        for (; set != 0; set &= set - 1) {
          const int e = half * panel_points + lowest_bit(set);
          visit(q0 + e / panel_points, p0 + e % panel_points, values[e]);
        }
      }
    }
  }
}

}  // namespace lapgraph::detail
