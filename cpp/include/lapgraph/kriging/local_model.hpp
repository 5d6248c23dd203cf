// Adapting the model to one patch, by the likelihood of its nearest sources.
#pragma once

#include "lapgraph/kriging/system.hpp"

namespace lapgraph::detail {

struct LocalModel {
  Variogram variogram;
  double nugget = 0;  ///< The further variance of every source, whatever its weight.
};

/// One variogram cannot suit a whole map. A patch may add a nugget, where its sources are mostly
/// noise, or take a linear variogram, where the ground is far rougher than elsewhere. The
/// likelihood chooses, with its overall scale left free.
class LocalSearch {
 public:
  /// `values` is a panel, of which the first `outputs` columns count.
  LocalSearch(const Cells& cells, const Sources& sources, const Variogram& variogram, double noise,
              const double* values, Offset outputs)
      : cells_(cells),
        sources_(sources),
        variogram_(variogram),
        noise_(noise),
        values_(values),
        outputs_(outputs),
        covariance_(cells, sources, variogram) {}

  /// `width` is that of the box.
  LocalModel likeliest(double width) const {
    const Fit plain = fit(covariance_.times(1), 0);
    const Term nugget = climb(plain.deviance - 4, plain.usual_variance / 4,
                              [&](double size) { return fit(covariance_.times(1), size); });
    LocalModel best{variogram_, nugget.size};
    if (!(plain.scale > 10)) return best;

    // Sills in proportion to their ranges make a variogram that is linear up to the longest.
    // A nugget would erase a peak, so it must do clearly better.
    double bar = std::min(nugget.deviance + clearly, plain.deviance - clearly);
    for (const double ratio : {4.0, 1.7}) {
      Variogram::Numbers ranges, sills;
      for (int k = 0; k < Variogram::components; ++k) ranges[k] = width / 512 * std::pow(ratio, k);
      const Variogram linear(ranges, ranges);
      const Covariance rough(cells_, sources_, linear);
      const Term slope =
          climb(infinity, plain.scale * plain.usual_variance / linear(width * width / 16),
                [&](double size) { return fit(rough.times(size), 0); });
      if (!(slope.deviance < bar)) continue;
      for (int k = 0; k < Variogram::components; ++k) sills[k] = slope.size * ranges[k];
      best = {Variogram(sills, ranges)}, bar = slope.deviance;
    }
    return best;
  }

 private:
  static constexpr double clearly = 20;  // In the deviance.

  struct Fit {
    double deviance;
    double scale;           // The likeliest factor on the whole covariance.
    double usual_variance;  // Of a source, given those before it.
  };
  struct Term {
    double size, deviance;
  };

  Fit fit(Covariance covariance, double nugget) const {
    const KrigingSystem system(cells_, sources_, std::move(covariance), noise_, nugget);
    const Aligned white(system.rows() * panel_width);
    std::copy_n(values_, white.size(), white.data());
    system.whiten(white.data());
    double squares[panel_width], log_scale = 0;
    column_products(white.data(), white.data(), system.rows()).store(squares);
    const auto freedom = static_cast<double>(sources_.count() - 1);
    // Values that happen to be equal are no proof of a tiny variance.
    for (Offset c = 0; c < outputs_; ++c) log_scale += std::log(squares[c] / freedom + 0.01);
    log_scale /= static_cast<double>(outputs_);
    const double log_determinant = system.log_determinant();
    return {freedom * log_scale + log_determinant, std::exp(log_scale),
            std::exp(log_determinant / freedom)};
  }

  /// Multiplies a term by four while that lowers the deviance, at first below `bar`.
  template <class Try>
  static Term climb(double bar, double size, Try attempt) {
    Term best{0, bar};
    for (int step = 0; step < 16 && size > 0 && size < infinity; ++step, size *= 4) {
      const double deviance = attempt(size).deviance;
      if (!(deviance < best.deviance - (step > 0))) break;
      best = {size, deviance};
    }
    return best;
  }

  const Cells& cells_;
  const Sources& sources_;
  const Variogram& variogram_;
  double noise_;
  const double* values_;
  Offset outputs_;
  Covariance covariance_;
};

}  // namespace lapgraph::detail
