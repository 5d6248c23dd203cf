// Exact searches by blocked brute force, for many dimensions, where a tree stops pruning.
//
// Single-precision dot products, at the speed of a matrix product, bound each distance from both
// sides. Only the pairs that matter in the end are measured exactly, as the tree would measure
// them. Coordinates are taken from the centre of the block of queries, so offsets cost no
// precision.
#pragma once

#include <cstring>

#include "lapgraph/spatial/tiles.hpp"
#include "lapgraph/spatial/within.hpp"

namespace lapgraph::detail {

/// A point whose squared distance from a query lies between two bounds.
struct Bounded {
  Node query, point;
  double lower, upper;
};

/// One thread's scratch space.
class BlockSearch {
 public:
  /// Enough to share the cost of packing each point.
  static constexpr Offset most_queries = 768;

  /// Whether it beats measuring this many points a query in double precision.
  static bool pays(const KdTree& tree, double points_measured) {
    const double dims = tree.dims();
    return dims >= 8 && !tree.space().periodic() &&
           points_measured * dims > tree.size() * (1 + dims / 10);
  }

  explicit BlockSearch(const KdTree& tree) : tree_(&tree), dims_(tree.dims()) {}

  /// Takes the points [begin, end) of `queries` as queries 0, 1, ..., all with the same reach.
  void load(const KdTree& queries, Offset begin, Offset end, double squared_reach) {
    count_ = end - begin;
    exact_ = queries.rows() + begin * dims_;
    centre_.resize(dims_);
    double extent = 1 / max_coordinate;
    for (int k = 0; k < dims_; ++k) {
      const double* x = queries.points().axis(k) + begin;
      centre_[k] =
          sum_over(0, count_, [x](Offset q) { return x[q]; }) / static_cast<double>(count_);
      for (const Box all : {tree_->box(0), queries.box(0)}) {
        extent = std::max({extent, all.high[k] - centre_[k], centre_[k] - all.low[k]});
      }
    }
    scale_ = 1 / extent;
    const Offset padded = round_up(count_, tile_queries);
    packed_.resize(padded * dims_);
    starts_.resize(padded);
    for (Offset q = 0; q < count_; q += tile_queries) {
      pack<tile_queries>(queries.points().slice(begin + q, end), &packed_[q * dims_], &starts_[q]);
    }
    limits_.assign(padded, limit_for(squared_reach));
  }

  const double* query(Offset q) const { return exact_ + q * dims_; }
  void set_reach(Offset q, double squared_reach) { limits_[q] = limit_for(squared_reach); }

  /// Calls visit(pair), in ascending order of the points in [begin, end), for every pair within the
  /// query's reach and for a few others; and within reaches[point - begin], if those are given.
  /// `visit` may call set_reach().
  template <class Visit>
  void scan(Offset begin, Offset end, Visit&& visit, const double* reaches = nullptr) {
    storage_.resize((dims_ + 1) * tile_points);
    float* const panel =
        storage_.data() + (0 - reinterpret_cast<std::uintptr_t>(storage_.data())) % 64 / 4;
    const auto screen = tile_screen();
    ScreenedTile tile;
    for (Offset first = begin; first < end; first += tile_points) {
      float starts[tile_points], limits[tile_points];
      pack<tile_points>(tree_->points().slice(first, end), panel, starts);
      for (Offset p = 0; p < tile_points; ++p) {
        limits[p] = reaches && first + p < end ? limit_for(reaches[first - begin + p]) : -1;
      }
      for (Offset q0 = 0; q0 < count_; q0 += tile_queries) {
        screen({&packed_[q0 * dims_], &starts_[q0], &limits_[q0]}, {panel, starts, limits}, dims_,
               tile);
        std::uint32_t rows = 0;
        for (int q = 0; q < tile_queries; ++q) rows |= std::uint32_t{tile.passed[q] != 0} << q;
        each_bit(rows, [&](int q) {
          each_bit(tile.passed[q], [&](int p) {
            visit(bound(q0 + q, first + p, tile.values[q][p], starts_[q0 + q] + starts[p]));
          });
        });
      }
    }
  }

  /// Whether a pair that scan() has offered is within a reach. Measures it if the bounds cannot
  /// say.
  bool within(Bounded pair, double squared_reach) const {
    if (pair.upper > squared_reach)
      tree_->measure(query(pair.query), {&pair.point, 1}, &pair.upper);
    return pair.upper <= squared_reach;
  }

 private:
  static constexpr double underflow = 1e-30;

  template <class Body>
  static void each_bit(std::uint32_t set, Body body) {
    // Such a power of two, as a float, holds the bit's number in its exponent.
    for (; set != 0; set &= set - 1) {
      const auto lowest = static_cast<float>(set & (0 - set));
      std::int32_t bits;
      std::memcpy(&bits, &lowest, sizeof bits);
      body((bits >> 23) - 127);
    }
  }

  /// Bounds the error of a screened squared distance, relative to the two squared norms.
  double rounding() const {
    return 2 * (static_cast<double>(dims_) + 8) * double{std::numeric_limits<float>::epsilon()};
  }

  float limit_for(double squared_reach) const {
    return static_cast<float>(std::min(squared_reach * scale_ * scale_, 1e30) * (1 + 1e-6) / 2 +
                              underflow);
  }

  /// Loose bounds, as far from the centre, would let the pairs that wait pile up.
  Bounded bound(Offset q, Offset point, double value, double starts) const {
    const double unit = 2 / (scale_ * scale_), doubt = 2.5 * rounding() * starts + 2 * underflow;
    Bounded pair{static_cast<Node>(q), static_cast<Node>(point), (value - underflow) * unit,
                 (value + doubt) * unit};
    if (doubt < value / 16) return pair;
    tree_->measure(query(q), {&pair.point, 1}, &pair.lower);
    pair.upper = pair.lower;
    return pair;
  }

  /// Writes the first Count points as floats, and starts that are just under half their squared
  /// norms. Places past the last point get a start that no limit lets through.
  template <int Count>
  void pack(Columns points, float* out, float* starts) const {
    float norms[Count] = {};
    vectorized([=, &norms, centre = centre_.data(), scale = scale_]() LAPGRAPH_INLINE {
      for (int k = 0; k < points.dims; ++k) {
        const double *x = points.axis(k), *ahead = points.axis(std::min(k + 8, points.dims - 1));
        for (int p = 0; p <= Count; p += 8) prefetch(ahead + p);
        float* axis = out + Offset{k} * Count;
        LAPGRAPH_LANES
        for (int p = 0; p < Count; ++p) axis[p] = static_cast<float>((x[p] - centre[k]) * scale);
        LAPGRAPH_LANES
        for (int p = 0; p < Count; ++p) norms[p] += axis[p] * axis[p];
      }
    });
    for (int p = 0; p < Count; ++p) {
      starts[p] = p < points.size ? static_cast<float>(norms[p] * (1 - rounding()) / 2)
                                  : std::numeric_limits<float>::quiet_NaN();
    }
  }

  const KdTree* tree_;
  Offset dims_, count_ = 0;
  double scale_ = 1;
  const double* exact_ = nullptr;
  Buffer<double> centre_;
  Buffer<float> packed_, starts_, limits_, storage_;
};

}  // namespace lapgraph::detail
