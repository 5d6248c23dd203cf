// The terms of Vecchia's likelihood, each a site given a few others, and their derivatives.
#pragma once

#include "lapgraph/core/parallel.hpp"
#include "lapgraph/kriging/cholesky.hpp"
#include "lapgraph/kriging/variogram.hpp"

namespace lapgraph {

/// Tables hold one row after another.
struct Terms {
  Span<const double> points;
  Span<const double> spread;  ///< As in Cells.
  Span<const double> noise;   ///< The variance of each site's value about the surface.
  /// For each term, its `sources` sites, with -1 for none, and then its own site.
  Span<const Node> members;
  Offset sources;

  Offset sites() const { return noise.size(); }
  Offset dims() const { return points.size() / sites(); }
  Offset size() const { return members.size() / (sources + 1); }

  void check() const {
    require(sites() >= 1 && dims() >= 1 && points.size() == sites() * dims() &&
                spread.size() == sites(),
            "the sites' arrays must have matching sizes");
    require(sources >= 1 && members.size() == size() * (sources + 1), "a term must have a source");
    for (Offset t = 0; t < size(); ++t) {
      for (Offset i = 0; i <= sources; ++i) {
        const Node site = members[t * (sources + 1) + i];
        require(site < sites() && (site >= 0 || i < sources), "members must be sites");
      }
    }
  }
};

/// Ways to change the geometry: number k adds column k of `features`, which has a row for each
/// site, to the coordinate axis[k].
struct Stretches {
  Span<const double> features;
  Span<const Node> axis;
};

namespace detail {

/// Solves several terms at once, one in each vector lane. With C the covariance of the differences
/// between the sources and the site, the kriging weights are proportional to C^-1 1.
template <class Pack>
class TermSolver {
 public:
  static constexpr int width = Pack::width;

  TermSolver(const Terms& terms, const Variogram& variogram)
      : terms_(terms), variogram_(variogram), size_(terms.sources), count_(size_ + 1) {
    for (Aligned* each : {&squared_, &factor_, &by_mean_, &by_variance_, &slope_}) {
      *each = Aligned(row(count_) + chains * width);
      std::fill_n(each->data(), each->size(), 0);
    }
    for (Aligned* each : {&spread_, &noise_, &weights_, &dual_, &feature_})
      *each = Aligned(count_ * width);
    points_ = Aligned(terms.dims() * count_ * width);
  }

  /// Takes the terms from `first` on. Lanes past the last term repeat it.
  LAPGRAPH_INLINE void solve(Offset first) {
    first_ = first;
    for (Offset axis = 0; axis < terms_.dims(); ++axis) {
      load(terms_.points, terms_.dims(), axis, &points_[axis * count_ * width]);
    }
    load(terms_.spread, 1, 0, spread_.data());
    load(terms_.noise, 1, 0, noise_.data());
    assemble();
    factor();
    std::fill_n(weights_.data(), size_ * width, 1);
    forward(weights_.data());
    const Pack variance = Pack::all(1) / dot(weights_.data(), weights_.data(), size_);
    variance.store(variance_);
    for (Offset i = 0; i < size_; ++i)
      (at(weights_.data(), i) * variance).store(&weights_[i * width]);
    backward(weights_.data());
  }

  LAPGRAPH_INLINE void write_conditionals(Span<double> weights, Span<double> variance) const {
    for (Offset i = 0; i < size_; ++i) write(weights, size_, i, at(weights_.data(), i));
    write(variance, 1, 0, Pack::load(variance_) + at(noise_.data(), size_));
  }

  /// With u the weights that give the error, and a the precision times the values, a change dK of
  /// the covariance changes the variance by u' dK u and the prediction by u' dK a.
  LAPGRAPH_INLINE void write_slopes(Span<const double> values, const Stretches& stretches,
                                    Span<double> of_prediction, Span<double> of_variance) {
    double *u = weights_.data(), *a = dual_.data();
    for (Offset i = 0; i < size_; ++i) {
      for (int lane = 0; lane < width; ++lane) a[i * width + lane] = values[term(lane) * size_ + i];
    }
    const Pack mean = dot(a, u, size_);
    for (Offset i = 0; i < size_; ++i)
      (at(a, i) - mean).store(a + i * width), (-1.0 * at(u, i)).store(u + i * width);
    forward(a), backward(a);
    Pack::all(1).store(u + size_ * width), Pack{}.store(a + size_ * width);

    const Offset columns = Variogram::components + 1 + stretches.axis.size();
    const auto write_both = [&](Offset column, const Slopes& slopes) LAPGRAPH_INLINE {
      write(of_prediction, columns, column, slopes.prediction);
      write(of_variance, columns, column, slopes.variance);
    };
    by_sills(write_both, !stretches.axis.empty());
    Slopes by_noise;
    for (Offset i = 0; i < count_; ++i)
      by_noise.add(at(u, i) * at(noise_.data(), i), at(a, i), at(u, i));
    write_both(Variogram::components, by_noise);
    for (Offset k = 0; k < stretches.axis.size(); ++k) {
      load(stretches.features, stretches.axis.size(), k, feature_.data());
      write_both(Variogram::components + 1 + k,
                 by_stretch(&points_[stretches.axis[k] * count_ * width]));
    }
  }

 private:
  static constexpr int chains = 4;

  struct Slopes {
    Pack prediction{}, variance{};

    LAPGRAPH_INLINE void add(const Pack& times, const Pack& by_mean, const Pack& by_variance) {
      prediction = prediction + times * by_mean;
      variance = variance + times * by_variance;
    }
  };

  /// Where row i starts in a lower triangle.
  static Offset row(Offset i) { return i * (i + 1) / 2 * width; }
  LAPGRAPH_INLINE static Pack at(const double* x, Offset i) { return Pack::load(x + i * width); }
  LAPGRAPH_INLINE static Pack dot(const double* x, const double* y, Offset n) {
    Pack sum{};
    for (Offset i = 0; i < n; ++i) sum = sum + at(x, i) * at(y, i);
    return sum;
  }

  Offset term(int lane) const { return std::min(first_ + lane, terms_.size() - 1); }
  Node member(int lane, Offset i) const { return terms_.members[term(lane) * count_ + i]; }

  /// One column of a table of the sites, at the members. The site stands in for a missing source.
  LAPGRAPH_INLINE void load(Span<const double> table, Offset columns, Offset column,
                            double* out) const {
    for (int lane = 0; lane < width; ++lane) {
      const Node* members = &terms_.members[term(lane) * count_];
      for (Offset i = 0; i < count_; ++i) {
        out[i * width + lane] =
            table[(members[i] < 0 ? members[size_] : members[i]) * columns + column];
      }
    }
  }

  LAPGRAPH_INLINE void write(Span<double> table, Offset columns, Offset column,
                             const Pack& pack) const {
    double each[width];
    pack.store(each);
    for (int lane = 0; lane < width; ++lane) table[term(lane) * columns + column] = each[lane];
  }

  LAPGRAPH_INLINE void assemble() {
    const double* spread = spread_.data();
    double *squared = squared_.data(), *matrix = factor_.data();
    const Offset count = count_, dims = terms_.dims();
    for (Offset i = 0; i < count; ++i) {
      double* out = squared + row(i);
      const Pack own = at(spread, i);
      for (Offset j = 0; j <= i; ++j) (0.5 * (own + at(spread, j))).store(out + j * width);
      for (Offset axis = 0; axis < dims; ++axis) {
        const double* x = &points_[axis * count * width];
        const Pack from = at(x, i);
        for (Offset j = 0; j < i; ++j) {
          const Pack step = at(x, j) - from;
          (at(out, j) + step * step).store(out + j * width);
        }
      }
    }
    for (Offset e = 0; e < row(count); e += chains * width) {
      Pack x[chains];
      for (int c = 0; c < chains; ++c) x[c] = at(squared + e, c);
      variogram_.evaluate(x);
      for (int c = 0; c < chains; ++c) x[c].store(matrix + e + c * width);
    }
    const double* to_site = matrix + row(size_);
    for (Offset i = 0; i < count - 1; ++i) {
      double* line = matrix + row(i);
      const Pack own = at(to_site, i) - at(to_site, size_);
      for (Offset j = 0; j <= i; ++j) (own + at(to_site, j) - at(line, j)).store(line + j * width);
      for (int lane = 0; lane < width; ++lane) {
        line[i * width + lane] += member(lane, i) < 0 ? 1e60 : noise_[i * width + lane];
      }
    }
  }

  /// C = L L', with the inverses of the pivots on the diagonal.
  LAPGRAPH_INLINE void factor() {
    double* matrix = factor_.data();
    const Offset size = size_;
    for (Offset j = 0; j < size; ++j) {
      double *pivots = matrix + row(j), left[width];
      (at(pivots, j) - dot(pivots, pivots, j)).store(left);
      for (int lane = 0; lane < width; ++lane) {
        pivots[j * width + lane] = inverse_pivot(left[lane], pivots[j * width + lane]);
      }
      const auto below = [&](Offset i, auto rows) LAPGRAPH_INLINE {
        constexpr int count = decltype(rows)::value;
        Pack rest[count];
        for (int r = 0; r < count; ++r) rest[r] = at(matrix + row(i + r), j);
        for (Offset k = 0; k < j; ++k) {
          for (int r = 0; r < count; ++r)
            rest[r] = rest[r] - at(pivots, k) * at(matrix + row(i + r), k);
        }
        for (int r = 0; r < count; ++r)
          (rest[r] * at(pivots, j)).store(matrix + row(i + r) + j * width);
      };
      Offset i = j + 1;
      for (; i + 4 <= size; i += 4) below(i, std::integral_constant<int, 4>{});
      for (; i < size; ++i) below(i, std::integral_constant<int, 1>{});
    }
  }

  LAPGRAPH_INLINE void forward(double* x) const {
    for (Offset i = 0; i < size_; ++i) {
      const double* line = &factor_[row(i)];
      ((at(x, i) - dot(line, x, i)) * at(line, i)).store(x + i * width);
    }
  }

  LAPGRAPH_INLINE void backward(double* x) const {
    for (Offset i = size_ - 1; i >= 0; --i) {
      const double* line = &factor_[row(i)];
      const Pack solved = at(x, i) * at(line, i);
      solved.store(x + i * width);
      for (Offset j = 0; j < i; ++j) (at(x, j) - solved * at(line, j)).store(x + j * width);
    }
  }

  /// For the stretches it leaves what a change in each pair's squared distance does.
  template <class Write>
  LAPGRAPH_INLINE void by_sills(Write write_both, bool for_stretches) {
    double *mean = by_mean_.data(), *variance = by_variance_.data(), *slope = slope_.data();
    const double *squared = squared_.data(), *weights = weights_.data(), *dual = dual_.data();
    const Offset entries = row(count_);
    for (Offset i = 0, e = 0; i < count_; ++i) {
      for (Offset j = 0; j <= i; ++j, e += width) {
        const double times = j == i ? -0.5 : -1.0;
        const Pack u = times * at(weights, i), a = times * at(dual, i);
        (u * at(dual, j) + a * at(weights, j)).store(mean + e);
        (2.0 * u * at(weights, j)).store(variance + e);
      }
    }
    if (for_stretches) std::fill_n(slope, entries, 0);
    for (int k = 0; k < Variogram::components; k += 2) {
      const double sill[] = {variogram_.sills()[k], variogram_.sills()[k + 1]};
      const double area[] = {std::pow(variogram_.ranges()[k], 2),
                             std::pow(variogram_.ranges()[k + 1], 2)};
      Slopes first, second;
      for (Offset e = 0; e < entries; e += width) {
        const Pack x = Pack::load(squared + e), one = x + Pack::all(area[0]),
                   two = x + Pack::all(area[1]);
        const Pack both = Pack::all(1) / (one * two);  // One division serves two components.
        const Pack over_one = both * two, over_two = both * one;
        first.add(x * over_one, Pack::load(mean + e), Pack::load(variance + e));
        second.add(x * over_two, Pack::load(mean + e), Pack::load(variance + e));
        if (!for_stretches) continue;
        (Pack::load(slope + e) + sill[0] * area[0] * (over_one * over_one) +
         sill[1] * area[1] * (over_two * over_two))
            .store(slope + e);
      }
      write_both(k, Slopes{sill[0] * first.prediction, sill[0] * first.variance});
      write_both(k + 1, Slopes{sill[1] * second.prediction, sill[1] * second.variance});
    }
    for (Offset e = 0; for_stretches && e < entries; ++e)
      mean[e] *= 2 * slope[e], variance[e] *= 2 * slope[e];
  }

  LAPGRAPH_INLINE Slopes by_stretch(const double* x) const {
    const double* feature = feature_.data();
    Slopes sum;
    for (Offset i = 1; i < count_; ++i) {
      const double *mean = &by_mean_[row(i)], *variance = &by_variance_[row(i)];
      for (Offset j = 0; j < i; ++j) {
        sum.add((at(x, i) - at(x, j)) * (at(feature, i) - at(feature, j)), at(mean, j),
                at(variance, j));
      }
    }
    return sum;
  }

  Terms terms_;
  Variogram variogram_;
  Offset size_, count_, first_ = 0;  // The sources; those and the site; the first lane's term.
  Aligned points_, spread_, noise_, weights_, dual_, feature_;  // For each member.
  Aligned squared_, factor_, by_mean_, by_variance_, slope_;    // For each pair.
  // Not a Pack: outside vectorized(), GCC aligns one less strictly than the code inside assumes.
  double variance_[width] = {};
};

/// Calls use(solver) for each solved batch of terms.
template <class Use>
void for_each_term(const Terms& terms, const Variogram& variogram, const Execution& execution,
                   Use use) {
  with_widest_pack([&](auto* pack) {
    using Pack = std::remove_pointer_t<decltype(pack)>;
    PerWorker<TermSolver<Pack>> solvers(execution, terms, variogram);
    parallel_for(execution, terms.size(), 64, [&](Offset begin, Offset end, int worker) {
      vectorized<Pack::bytes>([&]() LAPGRAPH_INLINE {
        for (Offset first = begin; first < end; first += Pack::width) {
          solvers[worker].solve(first);
          use(solvers[worker]);
        }
      });
    });
  });
}

}  // namespace detail

/// Writes each term's ordinary kriging weights on its sources, and the variance of its error.
inline void conditionals(const Terms& terms, const Variogram& variogram, Span<double> weights,
                         Span<double> variance, const Execution& execution = {}) {
  terms.check();
  require(weights.size() == terms.size() * terms.sources && variance.size() == terms.size(),
          "there must be a row of output for each term");
  detail::for_each_term(terms, variogram, execution, [&](auto& solver) LAPGRAPH_INLINE {
    solver.write_conditionals(weights, variance);
  });
}

/// Writes the derivatives of each term's prediction, from a row of `values` at its sources, and of
/// its variance: in the logarithms of the sills and of the noise, and then in the stretches.
inline void conditional_slopes(const Terms& terms, const Variogram& variogram,
                               Span<const double> values, const Stretches& stretches,
                               Span<double> of_prediction, Span<double> of_variance,
                               const Execution& execution = {}) {
  terms.check();
  const Offset count = stretches.axis.size();
  require(stretches.features.size() == terms.sites() * count, "each site must have its features");
  for (const Node axis : stretches.axis)
    require(axis >= 0 && axis < terms.dims(), "axes must be in range");
  require(values.size() == terms.size() * terms.sources &&
              of_prediction.size() == terms.size() * (Variogram::components + 1 + count) &&
              of_variance.size() == of_prediction.size(),
          "there must be a row of values and of output for each term");
  detail::for_each_term(terms, variogram, execution, [&](auto& solver) LAPGRAPH_INLINE {
    solver.write_slopes(values, stretches, of_prediction, of_variance);
  });
}

}  // namespace lapgraph
