// Predicting from the nearest sites and from the means of cells of every size around them.
#pragma once

#include "lapgraph/kriging/batch.hpp"

namespace lapgraph {

/// A surface that is continuous in the query: a source's variance rises to infinity as it is about
/// to be displaced by another. Immutable, so threads may share it. The tree must outlive it.
class Kriging {
 public:
  Kriging(const KdTree& tree, const Sites& sites, const Variogram& variogram, Offset n_sites,
          Offset n_cells)
      : sources_(tree, sites, variogram, n_sites, n_cells) {}

  const Means& means() const { return sources_.means; }

  /// Calls visit(prediction) for each query, concurrently. No result depends on the other queries.
  template <class Visit>
  void for_each_prediction(const KdTree& queries, const HeldOut& held, Visit&& visit,
                           const Execution& execution = {}) const {
    const KdTree& tree = means().tree();
    require(held.precision.size() == held.row.size() &&
                (held.row.empty() || held.row.size() == queries.size()),
            "there must be one held-out observation for each query, or none");
    for (const Node row : held.row) require(row < tree.size(), "held-out rows must be in the tree");
    with_widest_pack([&](auto* pack) {
      PerWorker<detail::Batch<std::remove_pointer_t<decltype(pack)>>> batches(execution, sources_,
                                                                              held);
      parallel_for(execution, queries.size(), 128, [&](Offset begin, Offset end, int worker) {
        batches[worker].predict(queries, begin, end, visit);
      });
    });
  }

  /// Writes a row of `out` and an entry of `variance` for each query. The last column of the
  /// values is not kriged but averaged over the nearest sites.
  void predict(const KdTree& queries, const HeldOut& held, Span<double> out, Span<double> variance,
               const Execution& execution = {}) const {
    const Offset columns = means().columns(), outputs = columns - 1;
    require(outputs >= 0 && held.values.size() == held.row.size() * outputs,
            "there must be a held-out value for each output");
    require(variance.size() == queries.size() && out.size() == queries.size() * columns,
            "there must be one row of output for each query");
    const auto combine = [&](const Prediction& made) {
      double* result = &out[made.query * columns];
      std::fill_n(result, columns, 0);
      double total = 0;
      for (Offset i = 0; i < made.size; ++i) {
        const double *values = means().values(made.means[i]), weight = made.weights[i];
        const double lift = held.lift(means(), made.query, made.means[i]);
        for (Offset c = 0; c < outputs; ++c) {
          const double away = lift == 0 ? 0 : values[c] - held.values[made.query * outputs + c];
          result[c] += weight * (values[c] + lift * away);
        }
        result[outputs] += made.nearness[i] * values[outputs];
        total += made.nearness[i];
      }
      result[outputs] /= total;
      variance[made.query] = made.variance;
    };
    for_each_prediction(queries, held, combine, execution);
  }

  /// Writes the weight of each row of the tree in each prediction, one query after another.
  void weigh(const KdTree& queries, Span<double> out, const Execution& execution = {}) const {
    const KdTree& tree = means().tree();
    require(out.size() == Offset{queries.size()} * tree.size(), "there must be a weight a pair");
    const auto scatter = [&](const Prediction& made) {
      double* row = &out[Offset{made.query} * tree.size()];
      std::fill_n(row, tree.size(), 0);
      for (Offset i = 0; i < made.size; ++i) {
        const Means::Mean& mean = means()[made.means[i]];
        for (Node site = mean.begin; site < mean.end; ++site) {
          row[tree.order()[site]] += made.weights[i] * (means()[site].precision / mean.precision);
        }
      }
    };
    for_each_prediction(queries, {}, scatter, execution);
  }

 private:
  detail::Sources sources_;
};

}  // namespace lapgraph
