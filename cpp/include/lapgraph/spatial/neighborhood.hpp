// The points near a leaf, as floats in units of the radius. For AVX2, in two or three dimensions.
#pragma once

#include "lapgraph/spatial/kd_tree.hpp"

#if LAPGRAPH_HAS_AVX2
namespace lapgraph::detail {

/// Points in ascending order, followed by a vector of points that are far from all others.
struct FloatPoints {
  Offset size = 0;
  Buffer<Node> names;
  Buffer<float> axes[3];
};

/// One thread's scratch space. Walking the tree costs more than sifting a list, so it is walked
/// once for a district of several leaves, and each of them picks from what that found.
class Neighborhood {
 public:
  /// Finds at least the points within reach of a leaf's box. Fails if the leaf is too many radii
  /// wide for floats. All calls must be for one tree and one reach.
  template <int Dims>
  LAPGRAPH_AVX2 bool gather(const KdTree& tree, Node leaf, double squared_reach) {
    const double scale = 1 / std::sqrt(squared_reach);
    const Frame frame(tree.box(leaf), Dims, scale);
    if (!(frame.extent < widest)) return false;
    const Node point = tree.cell(leaf).begin;
    if (point < district_.begin || point >= district_.end) {
      gather_district<Dims>(tree, point, squared_reach, scale);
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
    return true;
  }

  /// Their coordinates are from the centre of the leaf.
  const FloatPoints& points() const { return of_leaf_; }
  /// Bounds the error of a squared distance of about 1 between those points.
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
  LAPGRAPH_AVX2 void gather_district(const KdTree& tree, Node point, double squared_reach,
                                     double scale) {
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
          return tree.space().squared_gap(tree.box(cell), box, Dims) <= squared_reach;
        },
        [&](Node cell) { leaves_.push_back(tree.cell(cell)); });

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
  }

  KdTree::Cell district_ = {};
  Frame district_frame_;
  Buffer<KdTree::Cell> leaves_;
  FloatPoints of_district_, of_leaf_;
  float doubt_ = 0;
};

}  // namespace lapgraph::detail
#endif
