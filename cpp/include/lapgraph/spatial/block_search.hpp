// Exact searches by blocked brute force, for many dimensions, where a tree stops pruning.
//
// Single-precision dot products, at the speed of a matrix product, bound each distance from below.
// The few pairs that the bound lets through are measured exactly as the tree would measure them.
// Coordinates are taken from the centre of the block of queries, so offsets cost no precision.
#pragma once

#include "lapgraph/spatial/within.hpp"

namespace lapgraph::detail {

/// A tile is this many queries by this many points, and fills the vector registers.
inline constexpr int tile_queries = 6, tile_points = 16;

/// Sets bit p of passed[q] if start[p] - dot(query q, point p) <= limit[q]. `queries` and `points`
/// hold the tile's coordinates axis by axis.
inline void screen_tile(const float* queries, const float* points, int dims, const float* start,
                        const float* limit, unsigned* passed) {
  for (int q = 0; q < tile_queries; q += 2) {
    float first[tile_points], second[tile_points];
    std::copy_n(start, tile_points, first);
    std::copy_n(start, tile_points, second);
    for (Offset k = 0; k < dims; ++k) {
      const float a = queries[k * tile_queries + q], b = queries[k * tile_queries + q + 1];
      LAPGRAPH_LANES
      for (int p = 0; p < tile_points; ++p) {
        first[p] -= a * points[k * tile_points + p];
        second[p] -= b * points[k * tile_points + p];
      }
    }
    passed[q] = passed[q + 1] = 0;
    for (int p = 0; p < tile_points; ++p) {
      passed[q] |= unsigned{first[p] <= limit[q]} << p;
      passed[q + 1] |= unsigned{second[p] <= limit[q + 1]} << p;
    }
  }
}

#if LAPGRAPH_HAS_AVX2
LAPGRAPH_AVX2 inline void screen_tile_avx2(const float* queries, const float* points, int dims,
                                           const float* start, const float* limit,
                                           unsigned* passed) {
  __m256 low[tile_queries], high[tile_queries];
#pragma GCC unroll 6
  for (int q = 0; q < tile_queries; ++q) {
    low[q] = _mm256_loadu_ps(start);
    high[q] = _mm256_loadu_ps(start + 8);
  }
  for (int k = 0; k < dims; ++k, queries += tile_queries, points += tile_points) {
    const __m256 first = _mm256_loadu_ps(points), second = _mm256_loadu_ps(points + 8);
#pragma GCC unroll 6
    for (int q = 0; q < tile_queries; ++q) {
      const __m256 query = _mm256_set1_ps(queries[q]);
      low[q] = _mm256_fnmadd_ps(query, first, low[q]);
      high[q] = _mm256_fnmadd_ps(query, second, high[q]);
    }
  }
#pragma GCC unroll 6
  for (int q = 0; q < tile_queries; ++q) {
    const __m256 most = _mm256_set1_ps(limit[q]);
    passed[q] =
        static_cast<unsigned>(_mm256_movemask_ps(_mm256_cmp_ps(low[q], most, _CMP_LE_OQ)) |
                              _mm256_movemask_ps(_mm256_cmp_ps(high[q], most, _CMP_LE_OQ)) << 8);
  }
}
#endif

/// One thread's scratch space.
class BlockSearch {
 public:
  /// The most queries in a block: their coordinates stay in the second-level cache.
  static Offset most_queries(int dims) { return std::clamp<Offset>(49152 / dims, 48, 384); }

  /// Whether it beats measuring this many points a query in double precision.
  static bool pays(const KdTree& tree, double points_measured) {
    const double dims = tree.dims();
    return dims >= 8 && !tree.space().periodic() &&
           points_measured * dims > tree.size() * (1.5 + dims / 6);
  }

  explicit BlockSearch(const KdTree& tree) : tree_(&tree), dims_(tree.dims()) {}

  /// Takes the points [begin, end) of `queries` as queries 0, 1, ..., all with the same reach.
  void load(const KdTree& queries, Offset begin, Offset end, double squared_reach) {
    count_ = end - begin;
    exact_.resize(count_ * dims_);
    centre_.resize(dims_);
    double extent = 1 / max_coordinate;
    for (int k = 0; k < dims_; ++k) {
      const double* x = queries.points().axis(k) + begin;
      centre_[k] = std::accumulate(x, x + count_, 0.0) / static_cast<double>(count_);
      for (const Box all : {tree_->box(0), queries.box(0)}) {
        extent = std::max({extent, all.high[k] - centre_[k], centre_[k] - all.low[k]});
      }
    }
    scale_ = 1 / extent;
    packed_.assign(round_up(count_, tile_queries) * dims_, 0);
    limits_.assign(round_up(count_, tile_queries), -std::numeric_limits<float>::infinity());
    squared_norms_.assign(count_, 0);
    for (Offset q = 0; q < count_; ++q) {
      queries.copy_point(static_cast<Node>(begin + q), &exact_[q * dims_]);
      float* packed = &packed_[(q - q % tile_queries) * dims_ + q % tile_queries];
      for (Offset k = 0; k < dims_; ++k) {
        const double x = (query(q)[k] - centre_[k]) * scale_;
        packed[k * tile_queries] = static_cast<float>(x);
        squared_norms_[q] += x * x;
      }
      set_reach(q, squared_reach);
    }
  }

  const double* query(Offset q) const { return &exact_[q * dims_]; }

  void set_reach(Offset q, double squared_reach) {
    const double reach = std::min(squared_reach * scale_ * scale_, 1e30);
    // The last term covers underflow.
    limits_[q] = static_cast<float>(
        (reach * (1 + rounding()) - squared_norms_[q] * (1 - rounding())) / 2 + 1e-30);
  }

  /// Calls visit(q, point, squared distance), in ascending order of the points in [begin, end),
  /// for every pair within reach and for a few others. `visit` may call set_reach().
  template <class Visit>
  void scan(Offset begin, Offset end, Visit&& visit) {
    panel_.resize(Offset{dims_} * tile_points);
    for (Offset first = begin; first < end; first += tile_points) {
      const Columns points = tree_->points().slice(first, std::min(first + tile_points, end));
      float start[tile_points];
      pack_panel(points, start);
      for (Offset tile = 0; tile < count_; tile += tile_queries) {
        unsigned passed[tile_queries];
        screen(tile, start, passed);
        if (std::accumulate(passed, passed + tile_queries, 0u) == 0) continue;
        for (Offset q = tile; q < std::min(tile + tile_queries, count_); ++q) {
          measure(q, first, points, passed[q - tile], visit);
        }
      }
    }
  }

 private:
  /// Bounds the error of a screened squared distance, relative to the two squared norms.
  double rounding() const {
    return 2 * (dims_ + 8.0) * double{std::numeric_limits<float>::epsilon()};
  }

  /// Visits the points of a panel whose bits are set: a lone one on its own, several as a run.
  template <class Visit>
  void measure(Offset q, Offset first, Columns points, unsigned passed, Visit& visit) const {
    double squared[tile_points];
    const bool several = (passed & (passed - 1)) != 0;
    const double* at = query(q);
    if (several) squared_gaps(tree_->space(), points, {at, at}, squared);
    for (int p = 0; passed >> p != 0 && p < points.size; ++p) {
      if ((passed >> p & 1) == 0) continue;
      if (!several) {
        squared[p] = 0;
        for (int k = 0; k < dims_; ++k) {
          const double step = points.axis(k)[p] - at[k];
          squared[p] += step * step;
        }
      }
      visit(q, static_cast<Node>(first + p), squared[p]);
    }
  }

  void pack_panel(Columns points, float* start) {
    float norms[tile_points] = {};
    vectorized([=, &norms, panel = panel_.data(), centre = centre_.data(), scale = scale_]()
                   LAPGRAPH_INLINE {
                     for (int k = 0; k < points.dims; ++k) {
                       const double* x = points.axis(k);
                       prefetch(x + 2 * tile_points - 1);
                       prefetch(x + 2 * tile_points - 9);
                       float* out = panel + Offset{k} * tile_points;
                       LAPGRAPH_LANES
                       for (int p = 0; p < tile_points; ++p) {
                         out[p] = static_cast<float>((x[p] - centre[k]) * scale);
                       }
                       LAPGRAPH_LANES
                       for (int p = 0; p < tile_points; ++p) norms[p] += out[p] * out[p];
                     }
                   });
    for (int p = 0; p < tile_points; ++p)
      start[p] = static_cast<float>(norms[p] * (1 - rounding()) / 2);
  }

  void screen(Offset tile, const float* start, unsigned* passed) const {
    const float *queries = &packed_[tile * dims_], *limits = &limits_[tile];
#if LAPGRAPH_HAS_AVX2
    if (using_avx2()) return screen_tile_avx2(queries, panel_.data(), dims_, start, limits, passed);
#endif
    screen_tile(queries, panel_.data(), dims_, start, limits, passed);
  }

  const KdTree* tree_;
  int dims_;
  Offset count_ = 0;
  double scale_ = 1;
  Buffer<double> exact_, centre_, squared_norms_;
  Buffer<float> packed_, limits_, panel_;
};

}  // namespace lapgraph::detail
