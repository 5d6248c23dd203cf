// The terms of Vecchia's likelihood: each site, given the nearest of those that come before it.
#pragma once

#include "lapgraph/core/errors.hpp"
#include "lapgraph/core/parallel.hpp"
#include "lapgraph/kriging/system.hpp"

namespace lapgraph {

/// Sites whose coordinates are sums of features: feature k, times factor k, goes to axis[k].
/// Tables hold one row after another.
struct FeatureSites {
  Span<const double> features, factor;
  Span<const Node> axis;
  Span<const double> spread, noise, values;
  Offset outputs;

  Offset size() const { return noise.size(); }
};

/// Each term's errors of prediction and their variance, and the derivatives of the prediction and
/// of the variance. Those are in the logarithms of the variogram's weights and of
/// the noise, and then in the first `free_factors` factors. Of several outputs, the prediction is
/// the combination that lies along the errors: no other matters to the likelihood.
struct LikelihoodTerms {
  static constexpr Offset fixed = Variogram::terms + 1;

  Offset free_factors;
  Span<double> errors, variance, prediction_slopes, variance_slopes;
};

namespace detail {

template <class Pack>
class TermSolver {
  static constexpr int width = Pack::width;
  using System = KrigingSystem<Pack>;

 public:
  TermSolver(const FeatureSites& sites, const Variogram& variogram, Offset sources, int dims)
      : sites_(sites),
        variogram_(variogram),
        dims_(dims),
        count_(sources + 1),
        system_(sources, dims),
        features_(sites.factor.size() * count_ * width),
        values_(sites.outputs * count_ * width),
        noise_(count_ * width),
        residual_(count_ * width),
        dual_(count_ * width) {
    for (Buffer<double>& each : by_pair_) each.resize(System::row(count_));
  }

  /// `members` holds the term's sources, with -1 for none, and then its own site.
  void load(int lane, const Node* members) {
    const Offset features = sites_.factor.size(), own = members[count_ - 1];
    for (Offset i = 0; i < count_; ++i) {
      const Offset site = members[i] < 0 ? own : members[i], entry = i * width + lane;
      const auto label = static_cast<double>(i);
      noise_[entry] = sites_.noise[site];
      system_.set(lane, i,
                  {sites_.spread[site], noise_[entry], label, label, 0,
                   members[i] < 0 ? Source{}.doubt : 0});
      for (Offset k = 0; k < features; ++k) {
        features_[k * count_ * width + entry] =
            sites_.features[site * features + k] - sites_.features[own * features + k];
      }
      for (Offset c = 0; c < sites_.outputs; ++c) {
        values_[c * count_ * width + entry] =
            sites_.values[site * sites_.outputs + c] - sites_.values[own * sites_.outputs + c];
      }
    }
  }

  /// Solves the loaded terms, and writes those of the first `lanes` from term `first` on.
  LAPGRAPH_INLINE void solve(Offset first, int lanes, const LikelihoodTerms& out) {
    const auto write = [=](Span<double> table, Offset columns, Offset column, const Pack& pack)
                           LAPGRAPH_INLINE {
                             double each[width];
                             pack.store(each);
                             for (int lane = 0; lane < lanes; ++lane)
                               table[(first + lane) * columns + column] = each[lane];
                           };
    const Offset sources = count_ - 1, columns = out.fixed + out.free_factors;
    place();
    const double no_roughness[width] = {};
    system_.solve(sources, variogram_, no_roughness);
    write(out.variance, 1, 0, Pack::load(system_.variance()) + at(noise_, sources));

    // With u the weights that give the error, and a the precision times the values, a change dK of
    // the covariance changes the variance by u' dK u and the prediction by u' dK a.
    std::fill(dual_.begin(), dual_.end(), 0);
    for (Offset c = 0; c < sites_.outputs; ++c) {
      const double* values = &values_[c * count_ * width];
      const Pack error = -1.0 * System::dot(values, system_.weights(), sources);
      write(out.errors, sites_.outputs, c, error);
      for (Offset i = 0; i < sources; ++i) {
        (at(dual_, i) + error * System::at(values, i)).store(&dual_[i * width]);
      }
    }
    system_.whiten(dual_.data());
    system_.backward(dual_.data());
    for (Offset e = 0; e < sources * width; ++e) residual_[e] = -system_.weights()[e];
    std::fill_n(&residual_[sources * width], width, 1);

    const auto write_both = [&](Offset column, const Slopes& slopes) LAPGRAPH_INLINE {
      write(out.prediction_slopes, columns, column, slopes.prediction);
      write(out.variance_slopes, columns, column, slopes.variance);
    };
    by_variogram(write_both);
    write_both(out.fixed - 1, by_noise());
    for (Offset k = 0; k < out.free_factors; ++k) write_both(out.fixed + k, by_factor(k));
  }

 private:
  struct Slopes {
    Pack prediction{}, variance{};

    LAPGRAPH_INLINE void add(const Pack& times, const Pack& by_mean, const Pack& by_variance) {
      prediction = prediction + times * by_mean;
      variance = variance + times * by_variance;
    }
  };

  LAPGRAPH_INLINE static Pack at(const Buffer<double>& x, Offset i) {
    return System::at(x.data(), i);
  }

  LAPGRAPH_INLINE void place() {
    std::fill_n(system_.steps(0), dims_ * count_ * width, 0);
    for (Offset k = 0; k < sites_.factor.size(); ++k) {
      double* steps = system_.steps(sites_.axis[k]);
      const double *feature = &features_[k * count_ * width], factor = sites_.factor[k];
      for (Offset e = 0; e < count_ * width; ++e) steps[e] += factor * feature[e];
    }
  }

  /// Also leaves, for each pair, what a change of its variogram does to the two, and its slope.
  template <class Write>
  LAPGRAPH_INLINE void by_variogram(Write write) {
    double *mean = by_pair_[0].data(), *variance = by_pair_[1].data(), *slope = by_pair_[2].data();
    for (Offset i = 0, e = 0; i < count_; ++i) {
      for (Offset j = 0; j <= i; ++j, e += width) {
        const double times = j == i ? -0.5 : -1.0;
        const Pack u = times * at(residual_, i), a = times * at(dual_, i);
        (u * at(dual_, j) + a * at(residual_, j)).store(mean + e);
        (2.0 * u * at(residual_, j)).store(variance + e);
      }
    }
    const Offset entries = System::row(count_);
    const double* squared = system_.squared();
    std::fill_n(slope, entries, 0);
    const Pack one = Pack::all(1);
    for (int t = 0; t < Variogram::terms; t += 2) {
      const double rate[] = {variogram_.rate(t), variogram_.rate(t + 1)};
      const double weight[] = {variogram_.weight(t), variogram_.weight(t + 1)};
      Slopes first, second;
      for (Offset e = 0; e < entries; e += width) {
        const Pack x = rate[0] * Pack::load(squared + e), y = rate[1] * Pack::load(squared + e);
        // One division serves two terms.
        const Pack both = one / ((one + x) * (one + y));
        const Pack over_x = both * (one + y), over_y = both * (one + x);
        first.add(x * over_x, Pack::load(mean + e), Pack::load(variance + e));
        second.add(y * over_y, Pack::load(mean + e), Pack::load(variance + e));
        (Pack::load(slope + e) + weight[0] * rate[0] * (over_x * over_x) +
         weight[1] * rate[1] * (over_y * over_y))
            .store(slope + e);
      }
      write(t, Slopes{weight[0] * first.prediction, weight[0] * first.variance});
      write(t + 1, Slopes{weight[1] * second.prediction, weight[1] * second.variance});
    }
    for (Offset e = 0; e < entries; ++e) mean[e] *= 2 * slope[e], variance[e] *= 2 * slope[e];
  }

  LAPGRAPH_INLINE Slopes by_noise() const {
    Slopes sum;
    for (Offset i = 0; i < count_; ++i) {
      sum.add(at(residual_, i) * at(noise_, i), at(dual_, i), at(residual_, i));
    }
    return sum;
  }

  LAPGRAPH_INLINE Slopes by_factor(Offset k) {
    const double *x = system_.steps(sites_.axis[k]), *feature = &features_[k * count_ * width];
    const auto entry = System::at;
    Slopes sum;
    for (Offset i = 1; i < count_; ++i) {
      const Offset first = System::row(i) / width;
      for (Offset j = 0; j < i; ++j) {
        sum.add((entry(x, i) - entry(x, j)) * (entry(feature, i) - entry(feature, j)),
                at(by_pair_[0], first + j), at(by_pair_[1], first + j));
      }
    }
    return sum;
  }

  FeatureSites sites_;
  Variogram variogram_;
  int dims_;
  Offset count_;
  System system_;
  Buffer<double> features_, values_, noise_, residual_, dual_, by_pair_[3];
};

}  // namespace detail

/// Each row of `members` holds a term's sources, with -1 for none, and then its own site.
/// The slopes of the prediction come multiplied by the error.
inline void likelihood_terms(const FeatureSites& sites, const Variogram& variogram,
                             Span<const Node> members, Offset sources, const LikelihoodTerms& out,
                             const Execution& execution = {}) {
  const Offset n = sites.size(), features = sites.factor.size(), terms = out.variance.size();
  require(sites.features.size() == n * features && sites.axis.size() == features &&
              sites.spread.size() == n && sites.values.size() == n * sites.outputs,
          "the sites' arrays must have matching sizes");
  require(features >= 1 && out.free_factors >= 0 && out.free_factors <= features,
          "there must be a feature for each free factor, and at least one");
  require(sources >= 1 && members.size() == terms * (sources + 1) &&
              out.errors.size() == terms * sites.outputs &&
              out.variance_slopes.size() == terms * (out.fixed + out.free_factors) &&
              out.prediction_slopes.size() == out.variance_slopes.size(),
          "there must be a row of members and of output for each term");
  for (Offset e = 0; e < members.size(); ++e) {
    require(members[e] < n && (members[e] >= 0 || e % (sources + 1) < sources),
            "members must be sites");
  }
  for (const Node axis : sites.axis) require(axis >= 0 && axis < features, "axes must be in range");
  const int dims = 1 + *std::max_element(sites.axis.begin(), sites.axis.end());

  with_widest_pack([&](auto* pack) {
    using Pack = std::remove_pointer_t<decltype(pack)>;
    constexpr Offset width = Pack::width;
    PerWorker<detail::TermSolver<Pack>> solvers(execution, sites, variogram, sources, dims);
    parallel_for(execution, terms, 64, [&](Offset begin, Offset end, int worker) {
      auto& solver = solvers[worker];
      for (Offset first = begin; first < end; first += width) {
        const auto lanes = static_cast<int>(std::min(Offset{width}, end - first));
        for (int lane = 0; lane < width; ++lane) {
          solver.load(lane, &members[(first + std::min(lane, lanes - 1)) * (sources + 1)]);
        }
        vectorized<Pack::bytes>([&]() LAPGRAPH_INLINE { solver.solve(first, lanes, out); });
      }
    });
  });
}

}  // namespace lapgraph
