// The inner loop of searches in many dimensions: a small matrix product that fills the registers.
// Its sums are exact, so every instruction set gives the same bits.
#pragma once

#include "lapgraph/spatial/quantized.hpp"

namespace lapgraph::detail {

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
/// Turns the dot products into values, and tests them.
LAPGRAPH_INLINE LAPGRAPH_AVX2 inline bool screen_avx2(const __m256i* sums,
                                                      const QuantizedQueries& queries, Offset q0,
                                                      const QuantizedPoints& points, Offset p0,
                                                      Products& out) {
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
  return screen_avx2(sums, queries, q0, points, p0, out);
}

/// Two pairs of coordinates at a time, since each sum waits several cycles for its last term.
__attribute__((target("avx2,fma,popcnt,avx512f,avx512vnni"))) inline bool multiply_vnni(
    const QuantizedQueries& queries, Offset q0, const QuantizedPoints& points, Offset p0,
    Products& out) {
  const Offset length = points.length();
  const std::int16_t *a = queries.group(q0), *x = points.group(p0);
  __m512i halves[2 * panel_queries] = {};
  for (const std::int16_t* end = a + length; a < end; a += 4, x += 4 * panel_points) {
    const __m512i both[] = {_mm512_loadu_si512(x), _mm512_loadu_si512(x + 2 * panel_points)};
#pragma GCC unroll 12
    for (int s = 0; s < 2 * panel_queries; ++s) {
      std::int32_t pair;
      std::memcpy(&pair, a + s / 2 * length + s % 2 * 2, sizeof pair);
      halves[s] = _mm512_dpwssd_epi32(halves[s], both[s % 2], _mm512_set1_epi32(pair));
    }
  }
  __m256i sums[2 * panel_queries];
#pragma GCC unroll 6
  for (int s = 0; s < 2 * panel_queries; s += 2) {
    _mm512_storeu_si512(sums + s, _mm512_add_epi32(halves[s], halves[s + 1]));
  }
  return screen_avx2(sums, queries, q0, points, p0, out);
}
#endif

/// The one that suits these points. It returns whether any pair passed.
inline auto quantized_product([[maybe_unused]] const QuantizedPoints& points) {
#if LAPGRAPH_HAS_AVX2
  if (points.interleaved()) {
    return using_avx512() && __builtin_cpu_supports("avx512vnni") ? &multiply_vnni : &multiply_avx2;
  }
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
/// on, which ascend for each query. `visit` may lower the limits.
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
