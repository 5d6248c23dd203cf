// Adapting the model to one patch, by the likelihood of its sources.
#pragma once

#include "lapgraph/kriging/system.hpp"

namespace lapgraph::detail {

struct LocalModel {
  Variogram variogram;
  double nugget = 0;  ///< The further variance of every source, whatever its weight.
};

/// One variogram cannot suit a whole map. A patch may add a nugget, where its sources contradict
/// each other, or a linear variogram, where the ground is rougher than elsewhere. Each is
/// increased for as long as that raises the likelihood, whose overall scale is left free.
/// `values` is a panel, of which the first `outputs` columns count.
inline LocalModel adapt(const Cells& cells, const Sources& sources, Box box,
                        const Variogram& variogram, double noise, const double* values,
                        Offset outputs) {
  const Offset rows = sources.rows(), freedom = sources.count() - 1;
  double area = 0;
  for (int k = 0; k < cells.dims(); ++k)
    area = std::max(area, std::pow(box.high[k] - box.low[k], 2));
  Variogram::Numbers sills{};
  for (int k = 0; k < Variogram::components; ++k) {
    const double range = variogram.ranges()[k];
    sills[k] = range / (1 + std::pow(range * range / (TUNE("ROUGHTOP", 16) * area), 2));
  }
  const Variogram linear(sills, variogram.ranges());
  const Covariance base(cells, sources, variogram), rough(cells, sources, linear);

  Aligned white(rows * panel_width);
  double log_determinant = 0;
  const auto deviance = [&](double nugget, double roughness) {
    const System system(cells, sources, base.plus(roughness, rough), noise, nugget);
    std::copy_n(values, white.size(), white.data());
    system.whiten(white.data());
    double squares[panel_width], sum = 0;
    column_products(white.data(), white.data(), rows).store(squares);
    for (Offset c = 0; c < outputs; ++c)
      sum += std::log(squares[c] + TUNE("QFLOOR", 1e-2) * static_cast<double>(freedom));
    log_determinant = system.log_determinant();
    return static_cast<double>(freedom) * sum / static_cast<double>(outputs) + log_determinant;
  };
  double best = deviance(0, 0) - TUNE("PRICE", 2), terms[] = {0, 0};
  // The usual variance of a source, given those before it.
  const double usual = std::exp(log_determinant / static_cast<double>(freedom));
  const double first[] = {usual * TUNE("NUG0", 0.25),
                          TUNE("ROUGH0", 0.5) * usual / linear(area / 16)};
  for (const int term : {0, 1}) {
    if (!(first[term] > 0 && first[term] < infinity)) continue;
    double trial[] = {terms[0], terms[1]};
    for (trial[term] = first[term]; trial[term] < 1e9 * first[term];
         trial[term] *= TUNE("STEP", 4)) {
      const double cost = deviance(trial[0], trial[1]);
      if (!(cost < best)) break;
      best = cost - TUNE("PRICE2", 1), terms[term] = trial[term];
    }
  }
  for (int k = 0; k < Variogram::components; ++k)
    sills[k] = variogram.sills()[k] + terms[1] * sills[k];
  return {Variogram(sills, variogram.ranges()), terms[0]};
}

}  // namespace lapgraph::detail
