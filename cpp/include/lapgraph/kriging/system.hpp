// The kriging equations of several targets at once, one in each vector lane.
#pragma once

#include "lapgraph/core/buffer.hpp"
#include "lapgraph/core/lanes.hpp"
#include "lapgraph/kriging/variogram.hpp"

/// Goes before a loop over the lanes of one vector, which GCC would otherwise unroll into scalars.
#if defined(__GNUC__) && !defined(__clang__)
#define LAPGRAPH_SIMD _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
#else
#define LAPGRAPH_SIMD
#endif

namespace lapgraph::detail {

/// A source of information about the surface: a noisy mean of it around a centre.
struct Source {
  double spread = 0;           ///< The mean squared distance from the centre of what was averaged.
  double noise = 1;            ///< The variance of the mean's noise.
  double first = 0, last = 0;  ///< The sites in it. Sources that share sites share their noise.
  double misfit = 0;           ///< Further variance, of its own.
  double doubt = 1e60;  ///< Yet more, as a multiple of all the rest. By default it is left out.
};

/// Zeros that start on a cache line, so that no vector of them lies across two.
class Aligned {
 public:
  explicit Aligned(Offset size) : storage_(size + 8, 0), data_(storage_.data()) {
    data_ += -reinterpret_cast<std::uintptr_t>(data_) % 64 / sizeof(double);
  }
  double* data() const { return data_; }
  double& operator[](Offset i) const { return data_[i]; }

 private:
  Buffer<double> storage_;
  double* data_;
};

/// Ordinary kriging. With C the covariance of the differences between the sources and the target,
/// the best weights are proportional to C^-1 1. Written so, it needs only the variogram, and loses
/// no digits to a large sill. Arrays hold one number for each lane, entry after entry.
template <class Pack>
class KrigingSystem {
 public:
  static constexpr int width = Pack::width;

  KrigingSystem(Offset sources, int dims)
      : capacity_(sources),
        dims_(dims),
        steps_((sources + 1) * dims * width),
        fields_((sources + 1) * 6 * width),
        squared_(row(sources + 1) + run),
        factor_(row(sources + 1 + rows_at_once)),
        weights_(sources * width) {}

  Offset capacity() const { return capacity_; }
  /// Where row i starts in a lower triangle.
  static Offset row(Offset i) { return i * (i + 1) / 2 * width; }

  void set(int lane, Offset i, const Source& source) {
    double* field = &fields_[i * 6 * width + lane];
    for (const double value :
         {source.spread, source.noise, source.first, source.last, source.misfit, source.doubt}) {
      *field = value;
      field += width;
    }
  }
  /// Adds to the variance that each of a lane's sources has of its own.
  void distrust(int lane, double variance) {
    for (Offset i = 0; i < size_; ++i) fields_[(i * 6 + misfit) * width + lane] += variance;
  }
  /// The step along an axis from the target to each source.
  double* steps(int axis) { return &steps_[axis * (capacity_ + 1) * width]; }

  /// Takes the first `sources`. The target comes after them, and must be at the origin.
  /// `roughness` adds that multiple of the distance to each lane's variogram.
  LAPGRAPH_INLINE void solve(Offset sources, const Variogram& variogram, const double* roughness) {
    size_ = sources;
    measure();
    evaluate(variogram, roughness);
    assemble();
    factor();
    const double* ones = &factor_[row(size_)];  // L^-1 1
    dot(ones, ones, size_).store(variance_);
    for (double& value : variance_) value = 1 / value;
    for (Offset i = 0; i < size_; ++i) {
      (at(ones, i) * Pack::load(variance_)).store(&weights_[i * width]);
    }
    backward(weights_.data());
  }

  /// They sum to one.
  const double* weights() const { return weights_.data(); }
  /// Of the weighted sum's difference from the surface at the target.
  const double* variance() const { return variance_; }
  /// The squared distances, spreads included, among the sources and the target.
  const double* squared() const { return squared_.data(); }

  /// Turns values at the sources into their whitened departures from the weighted sum.
  LAPGRAPH_INLINE void whiten(double* x) const {
    const Pack mean = dot(x, weights(), size_);
    for (Offset i = 0; i < size_; ++i) {
      const double* line = &factor_[row(i)];
      ((at(x, i) - mean - dot(line, x, i)) * at(line, i)).store(x + i * width);
    }
  }

  /// x = L'^-1 x.
  LAPGRAPH_INLINE void backward(double* x) const {
    for (Offset i = size_ - 1; i >= 0; --i) {
      const double* line = &factor_[row(i)];
      const Pack solved = at(x, i) * at(line, i);
      solved.store(x + i * width);
      for (Offset j = 0; j < i; ++j) (at(x, j) - solved * at(line, j)).store(x + j * width);
    }
  }

  LAPGRAPH_INLINE static Pack at(const double* x, Offset i) { return Pack::load(x + i * width); }
  LAPGRAPH_INLINE static Pack dot(const double* x, const double* y, Offset n) {
    Pack sum{};
    for (Offset i = 0; i < n; ++i) sum = sum + at(x, i) * at(y, i);
    return sum;
  }

 private:
  static constexpr int rows_at_once = 4;
  static constexpr int chains = 3 * width / 4, run = chains * width;
  enum Field { spread, noise, first, last, misfit, doubt };

  const double* field(Offset i, Field which) const { return &fields_[(i * 6 + which) * width]; }

  /// A mean of spread points is taken as one point, farther from every other by half their spread.
  /// That is exact for a plane, damps what is finer than the spread, and keeps C positive definite.
  LAPGRAPH_INLINE void measure() {
    for (Offset i = 0; i <= size_; ++i) {
      double* out = &squared_[row(i)];
      const Pack own = Pack::load(field(i, spread));
      for (Offset j = 0; j <= i; ++j) {
        (0.5 * (own + Pack::load(field(j, spread)))).store(out + j * width);
      }
      for (int axis = 0; axis < dims_; ++axis) {
        const double* x = steps(axis);
        const Pack from = at(x, i);
        for (Offset j = 0; j < i; ++j) {
          const Pack step = at(x, j) - from;
          (at(out, j) + step * step).store(out + j * width);
        }
      }
    }
  }

  LAPGRAPH_INLINE void evaluate(const Variogram& variogram, const double* roughness) {
    const double* squared = squared_.data();
    double* out = factor_.data();
    const Offset entries = row(size_ + 1);
    for (Offset e = 0; e < entries; e += run)
      variogram.evaluate<Pack, chains>(squared + e, out + e);
    if (*std::max_element(roughness, roughness + width) == 0) return;
    for (Offset e = 0; e < entries; ++e) out[e] += roughness[e % width] * std::sqrt(squared[e]);
    // A mean tells little of what is rough inside it: this becomes a misfit of its own.
    for (Offset i = 0; i < size_; ++i) {
      for (int lane = 0; lane < width; ++lane) {
        const Offset e = row(i) + i * width + lane;
        out[e] -= roughness[lane] * std::sqrt(squared[e]);
      }
    }
  }

  LAPGRAPH_INLINE void assemble() {
    double* target = &factor_[row(size_)];
    for (Offset i = 0; i < size_; ++i) {
      double* line = &factor_[row(i)];
      const double* own = field(i, spread);
      for (Offset j = 0; j <= i; ++j) {
        const double* other = field(j, spread);
        LAPGRAPH_SIMD
        for (int lane = 0; lane < width; ++lane) {
          const auto of = [=](const double* source, Field which)
                              LAPGRAPH_INLINE { return source[which * width + lane]; };
          const bool before = of(own, last) < of(other, first),
                     after = of(other, last) < of(own, first);
          const double a = of(own, noise), b = of(other, noise), least = a < b ? a : b;
          line[j * width + lane] = target[i * width + lane] + target[j * width + lane] -
                                   target[size_ * width + lane] - line[j * width + lane] +
                                   ((before | after) ? 0 : least);
        }
      }
      const Pack all = at(line, i) + Pack::load(field(i, misfit));
      (all + all * Pack::load(field(i, doubt))).store(line + i * width);
    }
    std::fill_n(target, size_ * width, 1);
    std::fill(&factor_[row(size_ + 1)], &factor_[row(size_ + rows_at_once)], 0);
  }

  /// C = L L', with the inverses of the pivots on the diagonal. The target's row is solved along.
  /// Four rows go together, as they then share each earlier row, and stay in the cache.
  LAPGRAPH_INLINE void factor() {
    double* entries = factor_.data();
    for (Offset i = 0; i <= size_; i += rows_at_once) {
      double* const lines[] = {entries + row(i), entries + row(i + 1), entries + row(i + 2),
                               entries + row(i + 3)};
      for (Offset j = 0; j < i; j += 2) eliminate_two(lines, j);
      for (Offset r = 0; r < rows_at_once && i + r < size_; ++r) {
        const Offset j = i + r;
        double* line = lines[r];
        double rest[width];
        reduced(line, line, j).store(rest);
        LAPGRAPH_SIMD
        for (int lane = 0; lane < width; ++lane) {
          // A source that the others determine must not turn rounding errors into weights.
          double& pivot = line[j * width + lane];
          pivot = 1 / std::sqrt(std::abs(rest[lane]) + 1e-12 * pivot);
        }
        for (Offset below = r + 1; below < rows_at_once; ++below) {
          (reduced(lines[below], line, j) * at(line, j)).store(lines[below] + j * width);
        }
      }
    }
  }

  /// It rounds as eliminate_two() does, so that padding, which moves the rows, changes no bit.
  LAPGRAPH_INLINE static Pack reduced(const double* line, const double* pivot_line, Offset j) {
    Pack rest = at(line, j);
    for (Offset k = 0; k < j; ++k) rest = rest - at(pivot_line, k) * at(line, k);
    return rest;
  }

  /// Finishes the columns j and j + 1 of the lines.
  LAPGRAPH_INLINE void eliminate_two(double* const (&lines)[rows_at_once], Offset j) {
    const double *upper = &factor_[row(j)], *lower = &factor_[row(j + 1)];
    Pack left[rows_at_once], right[rows_at_once];
    for (int r = 0; r < rows_at_once; ++r)
      left[r] = at(lines[r], j), right[r] = at(lines[r], j + 1);
    for (Offset k = 0; k < j; ++k) {
      for (int r = 0; r < rows_at_once; ++r) {
        left[r] = left[r] - at(upper, k) * at(lines[r], k);
        right[r] = right[r] - at(lower, k) * at(lines[r], k);
      }
    }
    for (int r = 0; r < rows_at_once; ++r) {
      const Pack done = left[r] * at(upper, j);
      done.store(lines[r] + j * width);
      ((right[r] - at(lower, j) * done) * at(lower, j + 1)).store(lines[r] + (j + 1) * width);
    }
  }

  Offset capacity_, size_ = 0;
  int dims_;
  Aligned steps_, fields_, squared_, factor_, weights_;
  double variance_[width] = {};
};

}  // namespace lapgraph::detail
