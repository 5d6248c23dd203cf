// The inner loop of blocked brute force: a small matrix product that fills the vector registers.
#pragma once

#include <algorithm>

#include "lapgraph/core/cpu.hpp"
#include "lapgraph/core/types.hpp"

namespace lapgraph::detail {

inline constexpr int tile_queries = 12, tile_points = 32;

/// The queries or the points of a tile.
struct TileSide {
  const float* coordinates;  ///< Axis by axis.
  const float* start;
  const float* limit;
};

/// A pair's value is its two starts less its dot product. It passes if that is within either limit.
struct ScreenedTile {
  alignas(64) float values[tile_queries][tile_points];
  std::uint32_t passed[tile_queries];  ///< A bit for each point.
};

inline void screen_portably(TileSide queries, TileSide points, Offset dims, ScreenedTile& tile) {
  constexpr int half = tile_points / 2;
  std::fill_n(tile.passed, tile_queries, 0);
  for (int q = 0; q < tile_queries; q += 2) {
    for (int from = 0; from < tile_points; from += half) {
      float first[half] = {}, second[half] = {};
      for (Offset k = 0; k < dims; ++k) {
        const float* pair = queries.coordinates + k * tile_queries + q;
        const float a = pair[0], b = pair[1], *x = points.coordinates + k * tile_points + from;
        LAPGRAPH_LANES
        for (int p = 0; p < half; ++p) first[p] += a * x[p], second[p] += b * x[p];
      }
      std::copy_n(first, half, tile.values[q] + from);
      std::copy_n(second, half, tile.values[q + 1] + from);
    }
  }
  for (int q = 0; q < tile_queries; ++q) {
    for (int p = 0; p < tile_points; ++p) {
      const float value = tile.values[q][p] =
          queries.start[q] + points.start[p] - tile.values[q][p];
      tile.passed[q] |= std::uint32_t{value <= std::max(queries.limit[q], points.limit[p])} << p;
    }
  }
}

#if LAPGRAPH_HAS_AVX2
/// A quarter of the tile at a time.
LAPGRAPH_AVX2 inline void screen_avx2(TileSide queries, TileSide points, Offset dims,
                                      ScreenedTile& tile) {
  std::fill_n(tile.passed, tile_queries, 0);
  for (int quarter = 0; quarter < 4; ++quarter) {
    const int q0 = quarter % 2 * 6, p0 = quarter / 2 * 16;
    __m256 sums[12];
#pragma GCC unroll 12
    for (int s = 0; s < 12; ++s) {
      sums[s] = _mm256_loadu_ps(points.start + p0 + s % 2 * 8) + queries.start[q0 + s / 2];
    }
    const float *a = queries.coordinates + q0, *x = points.coordinates + p0;
    for (Offset k = 0; k < dims; ++k, a += tile_queries, x += tile_points) {
      const __m256 halves[] = {_mm256_loadu_ps(x), _mm256_loadu_ps(x + 8)};
#pragma GCC unroll 12
      for (int s = 0; s < 12; ++s) {
        sums[s] = _mm256_fnmadd_ps(_mm256_set1_ps(a[s / 2]), halves[s % 2], sums[s]);
      }
    }
#pragma GCC unroll 12
    for (int s = 0; s < 12; ++s) {
      const int q = q0 + s / 2, p = p0 + s % 2 * 8;
      const __m256 limit =
          _mm256_max_ps(_mm256_loadu_ps(points.limit + p), _mm256_set1_ps(queries.limit[q]));
      const int set = _mm256_movemask_ps(_mm256_cmp_ps(sums[s], limit, _CMP_LE_OQ));
      tile.passed[q] |= static_cast<std::uint32_t>(set) << p;
      _mm256_store_ps(tile.values[q] + p, sums[s]);
    }
  }
}

__attribute__((target("avx512f"))) inline void screen_avx512(TileSide queries, TileSide points,
                                                             Offset dims, ScreenedTile& tile) {
  __m512 sums[24];
#pragma GCC unroll 24
  for (int s = 0; s < 24; ++s)
    sums[s] = _mm512_loadu_ps(points.start + s % 2 * 16) + queries.start[s / 2];
  const float *a = queries.coordinates, *x = points.coordinates;
  for (Offset k = 0; k < dims; ++k, a += tile_queries, x += tile_points) {
    const __m512 halves[] = {_mm512_loadu_ps(x), _mm512_loadu_ps(x + 16)};
#pragma GCC unroll 24
    for (int s = 0; s < 24; ++s)
      sums[s] = _mm512_fnmadd_ps(_mm512_set1_ps(a[s / 2]), halves[s % 2], sums[s]);
  }
#pragma GCC unroll 24
  for (int s = 0; s < 24; ++s) {
    const int q = s / 2, p = s % 2 * 16;
    const __m512 limit = _mm512_maskz_max_ps(0xffff, _mm512_loadu_ps(points.limit + p),
                                             _mm512_set1_ps(queries.limit[q]));
    const std::uint32_t set = _mm512_cmp_ps_mask(sums[s], limit, _CMP_LE_OQ);
    tile.passed[q] = p == 0 ? set : tile.passed[q] | set << p;
    _mm512_store_ps(tile.values[q] + p, sums[s]);
  }
}
#endif

/// The fastest of those that may be used.
inline auto tile_screen() {
#if LAPGRAPH_HAS_AVX2
  if (using_avx2()) return using_avx512() ? &screen_avx512 : &screen_avx2;
#endif
  return &screen_portably;
}

}  // namespace lapgraph::detail
