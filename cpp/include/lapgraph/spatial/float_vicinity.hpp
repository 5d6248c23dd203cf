// The points near a leaf, as floats in units of the radius. For AVX2, in up to three dimensions.
#pragma once

#include "lapgraph/spatial/kd_tree.hpp"

namespace lapgraph::detail {

inline bool suits_float_vicinity(const KdTree& tree) {
  return using_avx2() && !tree.space().periodic() && tree.dims() <= 3;
}

#if LAPGRAPH_HAS_AVX2
/// Points in ascending order, followed by a vector of points that are far from all others.
struct FloatPoints {
  Offset size = 0;
  Buffer<Node> names;
  Buffer<float> axes[3];
};

/// One thread's scratch space. Walking the tree costs more than sifting a list, so it is walked
/// once for a district of several leaves, and each of them picks from what that found.
class FloatVicinity {
 public:
  /// Finds at least the points within reach of a leaf's box. Fails if the leaf is too many radii
  /// wide for floats, or if its district has more than `most_leaves` in reach. All calls must be
  /// for one tree.
  template <int Dims>
  LAPGRAPH_AVX2 bool gather(const KdTree& tree, Node leaf, double squared_reach,
                            Offset most_leaves = max_nodes) {
    const double scale = 1 / std::sqrt(squared_reach);
    const Frame frame(tree.box(leaf), Dims, scale);
    if (!(frame.extent < widest)) return false;
    const Node point = tree.cell(leaf).begin;
    if (!in_district(point) || squared_reach != squared_reach_) {
      squared_reach_ = squared_reach;
      if (!gather_district<Dims>(tree, point, scale, most_leaves)) return false;
    }
    // The errors of the coordinates, and of squaring them.
    doubt_ = std::numeric_limits<float>::epsilon() *
             static_cast<float>(16 * (district_frame_.extent + 2) +
                                5 * Dims * (frame.extent + 1) * (frame.extent + 1));

    Sieve<Dims> sieve(frame, doubt_, of_district_.size, of_leaf_);
    const Node* names = of_district_.names.data();
    const float* axes[Dims];
    __m256 shift[Dims];
    for (int k = 0; k < Dims; ++k) {
      axes[k] = of_district_.axes[k].data();
      shift[k] =
          _mm256_set1_ps(static_cast<float>((frame.centre[k] - district_frame_.centre[k]) * scale));
    }
    for (Offset i = 0, size = of_district_.size; i < size; i += scan_width) {
      __m256 x[Dims];
      for (int k = 0; k < Dims; ++k) x[k] = _mm256_loadu_ps(axes[k] + i) - shift[k];
      sieve.offer(x, load_nodes(names + i), 255);
    }
    sieve.finish(of_leaf_);

    lengths_.resize(size() + scan_width);
    for (Offset i = 0; i < size(); i += scan_width) {
      __m256 squared = _mm256_setzero_ps();
      for (const float* axis : sieve.axes) {
        squared = _mm256_fmadd_ps(_mm256_loadu_ps(axis + i), _mm256_loadu_ps(axis + i), squared);
      }
      _mm256_storeu_ps(&lengths_[i], squared);
    }
    return true;
  }

  bool in_district(Node point) const { return point >= district_.begin && point < district_.end; }
  Offset size() const { return of_leaf_.size; }
  /// Where one of the leaf's own points lies among those found. They are consecutive.
  Offset place_of(Node point) const {
    const Node* names = of_leaf_.names.data();
    return std::lower_bound(names, names + size(), point) - names;
  }

  /// Calls use(excess, points) for eight of the points at a time, in ascending order. The excess is
  /// the squared distance from the point at place `self`, in reaches, less `limit`. It is huge for
  /// that point itself, and past the end.
  template <int Dims, class Use>
  LAPGRAPH_AVX2 LAPGRAPH_INLINE void scan(Offset self, float limit, Use&& use) {
    // |a - b|^2 = |a|^2 + |b|^2 - 2 a.b takes one operation an axis.
    const Node* names = of_leaf_.names.data();
    const float* axes[Dims];
    __m256 factors[Dims];
    for (int k = 0; k < Dims; ++k) {
      axes[k] = of_leaf_.axes[k].data();
      factors[k] = _mm256_set1_ps(-2 * axes[k][self]);
    }
    float* lengths = lengths_.data();
    const float own = std::exchange(lengths[self], 1e30f);
    for (Offset i = 0, end = size(); i < end; i += scan_width) {
      __m256 excess = _mm256_loadu_ps(lengths + i) + (own - limit);
      for (int k = 0; k < Dims; ++k) {
        excess = _mm256_fmadd_ps(factors[k], _mm256_loadu_ps(axes[k] + i), excess);
      }
      use(excess, load_nodes(names + i));
    }
    lengths[self] = own;
  }

  /// Bounds the error of an excess, for a distance within about the reach.
  float doubt() const { return doubt_; }

 private:
  static constexpr Node district_size = 256;
  static constexpr double widest = 50;

  /// A box as its centre, and its half-widths in radii.
  struct Frame {
    double centre[3] = {}, half[3] = {}, extent = 0;

    Frame() = default;
    Frame(Box box, int dims, double scale) {
      for (int k = 0; k < dims; ++k) {
        centre[k] = box.low[k] + (box.high[k] - box.low[k]) / 2;
        half[k] = std::max(box.high[k] - centre[k], centre[k] - box.low[k]) * scale;
        extent = std::max(extent, half[k]);
      }
    }
  };

  /// Keeps the points that may be within reach of a frame's box.
  template <int Dims>
  struct Sieve {
    __m256 half[Dims], limit;
    float* axes[Dims];
    Node* names;
    Offset size = 0;

    LAPGRAPH_AVX2 Sieve(const Frame& frame, float doubt, Offset most, FloatPoints& out)
        : limit(_mm256_set1_ps(-1 - doubt)) {
      out.names.resize(most + scan_width);
      names = out.names.data();
      for (int k = 0; k < Dims; ++k) {
        half[k] = _mm256_set1_ps(static_cast<float>(frame.half[k]));
        out.axes[k].resize(most + scan_width);
        axes[k] = out.axes[k].data();
      }
    }

    LAPGRAPH_AVX2 LAPGRAPH_INLINE void offer(const __m256* x, __m256i points, unsigned valid) {
      __m256 excess = limit;
      for (int k = 0; k < Dims; ++k) {
        const __m256 length = _mm256_andnot_ps(_mm256_set1_ps(-0.0f), x[k]);
        const __m256 gap = _mm256_max_ps(length - half[k], _mm256_setzero_ps());
        excess = _mm256_fmadd_ps(gap, gap, excess);
      }
      const unsigned set = lanes_where(excess) & valid;
      const __m256i lanes = lane_list(set);
      for (int k = 0; k < Dims; ++k) {
        _mm256_storeu_ps(axes[k] + size, _mm256_permutevar8x32_ps(x[k], lanes));
      }
      store_nodes(names + size, _mm256_permutevar8x32_epi32(points, lanes));
      size += __builtin_popcount(set);
    }

    LAPGRAPH_AVX2 void finish(FloatPoints& out) {
      for (float* axis : axes) _mm256_storeu_ps(axis + size, _mm256_set1_ps(1e9f));
      store_nodes(names + size, _mm256_setzero_si256());
      out.size = size;
    }
  };

  /// The district is the largest cell around a point that is small enough.
  template <int Dims>
  LAPGRAPH_AVX2 bool gather_district(const KdTree& tree, Node point, double scale, Offset most) {
    Node id = 0;
    const auto too_large = [&] {
      return tree.cell(id).end - tree.cell(id).begin > district_size ||
             !(Frame(tree.box(id), Dims, scale).extent < widest);
    };
    while (too_large()) {
      const Node children = tree.cell(id).children;
      id = children + (point >= tree.cell(children).end);
    }
    const Box box = tree.box(id);
    district_ = {};
    district_frame_ = Frame(box, Dims, scale);

    leaves_.clear();
    tree.for_each_leaf(
        [&](Node cell) {
          return leaves_.size() <= most &&
                 tree.space().squared_gap(tree.box(cell), box, Dims) <= squared_reach_;
        },
        [&](Node cell) { leaves_.push_back(tree.cell(cell)); });
    if (leaves_.size() > most) return false;

    Sieve<Dims> sieve(district_frame_, 1e-3f, leaves_.size() * leaf_size, of_district_);
    const Columns all = tree.points();
    const __m256i steps = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    for (const KdTree::Cell leaf : leaves_) {
      for (Node i = leaf.begin; i < leaf.end; i += scan_width) {
        __m256 x[Dims];
        for (int k = 0; k < Dims; ++k) {
          const double centre = district_frame_.centre[k];
          const __m256d low = (_mm256_loadu_pd(all.axis(k) + i) - centre) * scale;
          const __m256d high = (_mm256_loadu_pd(all.axis(k) + i + 4) - centre) * scale;
          x[k] = _mm256_set_m128(_mm256_cvtpd_ps(high), _mm256_cvtpd_ps(low));
        }
        sieve.offer(x, _mm256_add_epi32(steps, _mm256_set1_epi32(i)), first_lanes(leaf.end - i));
      }
    }
    sieve.finish(of_district_);
    district_ = tree.cell(id);
    return true;
  }

  KdTree::Cell district_ = {};
  Frame district_frame_;
  Buffer<KdTree::Cell> leaves_;
  FloatPoints of_district_, of_leaf_;
  Buffer<float> lengths_;  ///< Squared, of the points of_leaf_.
  double squared_reach_ = 0;
  float doubt_ = 0;
};
#endif

}  // namespace lapgraph::detail
