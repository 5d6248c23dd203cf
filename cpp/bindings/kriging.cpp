#include "lapgraph/kriging/kriging.hpp"

#include "common.hpp"
#include "lapgraph/kriging/earlier.hpp"
#include "lapgraph/kriging/likelihood.hpp"
#include "lapgraph/kriging/pools.hpp"

namespace lapgraph::bindings {
namespace {

using Reals = const Array<double>&;

/// The weights, and then the ranges.
Variogram variogram_of(Reals parameters) {
  const Offset half = parameters.size() / 2;
  return {{parameters.data(), half}, {parameters.data() + half, half}};
}

Offset columns_of(const py::array& table) {
  require(table.ndim() == 2, "a table must be a two-dimensional array");
  return table.shape(1);
}

Array<double> semivariance(Reals variogram, Reals squared) {
  Array<double> values(squared.size());
  std::transform(squared.data(), squared.data() + squared.size(), values.mutable_data(),
                 variogram_of(variogram));
  return values;
}

py::tuple terms(Reals features, Reals factor, const Array<Node>& axis, Reals spread, Reals noise,
                Reals values, Reals variogram, const Array<Node>& members, Offset free_factors,
                int threads) {
  const FeatureSites sites{view(features), view(factor), view(axis),        view(spread),
                           view(noise),    view(values), columns_of(values)};
  const Offset sources = columns_of(members) - 1, count = members.shape(0);
  const Offset slopes = LikelihoodTerms::fixed + free_factors;
  Array<double> errors({count, sites.outputs}), variance(count);
  Array<double> by_prediction({count, slopes}), by_variance({count, slopes});
  const LikelihoodTerms out{free_factors, mutable_view(errors), mutable_view(variance),
                            mutable_view(by_prediction), mutable_view(by_variance)};
  without_gil(threads, [&, shape = variogram_of(variogram)](const Execution& execution) {
    likelihood_terms(sites, shape, view(members), sources, out, execution);
  });
  return py::make_tuple(errors, variance, by_prediction, by_variance);
}

Array<Node> earlier(const KdTree& tree, Reals keys, const Array<Node>& rows, Offset k,
                    int threads) {
  return to_array(without_gil(threads, [&](const Execution& execution) {
    return earlier_neighbors(tree, view(keys), view(rows), k, execution);
  }));
}

Array<Node> pools(const KdTree& tree, Reals precision, Reals spread, Reals detail, Reals variogram,
                  double blur, Offset most, double tiny) {
  const Sites sites{view(precision), view(spread), view(detail), {}, 0};
  return to_array(without_gil(1, [&, shape = variogram_of(variogram)](const Execution&) {
    return pool_sites(Means(tree, sites), shape, {blur, most, tiny});
  }));
}

Kriging make_kriging(const KdTree& tree, Reals precision, Reals spread, Reals detail, Reals values,
                     Reals variogram, Offset n_sites, Offset n_cells) {
  const Sites sites{view(precision), view(spread), view(detail), view(values), columns_of(values)};
  return without_gil(1, [&, shape = variogram_of(variogram)](const Execution&) {
    return Kriging(tree, sites, shape, n_sites, n_cells);
  });
}

py::tuple krige(const Kriging& model, const KdTree& queries, const Array<Node>& rows,
                Reals precision, Reals values, int threads) {
  Array<double> result({Offset{queries.size()}, model.means().columns()}), variance(queries.size());
  const HeldOut held{view(rows), view(precision), view(values)};
  without_gil(threads, [&, out = mutable_view(result),
                        variances = mutable_view(variance)](const Execution& execution) {
    model.predict(queries, held, out, variances, execution);
  });
  return py::make_tuple(result, variance);
}

Array<double> kriging_weights(const Kriging& model, const KdTree& queries, int threads) {
  Array<double> result({queries.size(), model.means().tree().size()});
  without_gil(threads, [&, out = mutable_view(result)](const Execution& execution) {
    model.weigh(queries, out, execution);
  });
  return result;
}

}  // namespace

void bind_kriging(py::module_ module) {
  module.def("terms", &terms, "features"_a, "factor"_a, "axis"_a, "spread"_a, "noise"_a, "values"_a,
             "variogram"_a, "members"_a, "free_factors"_a, "threads"_a);
  module.def("earlier", &earlier, "tree"_a, "keys"_a, "rows"_a, "k"_a, "threads"_a);
  module.def("pools", &pools, "tree"_a, "precision"_a, "spread"_a, "detail"_a, "variogram"_a,
             "blur"_a, "most"_a, "tiny"_a);
  module.def("semivariance", &semivariance, "variogram"_a, "squared"_a);
  py::class_<Kriging>(module, "Kriging")
      .def(py::init(&make_kriging), "tree"_a, "precision"_a, "spread"_a, "detail"_a, "values"_a,
           "variogram"_a, "n_sites"_a, "n_cells"_a, py::keep_alive<1, 2>())
      .def("predict", &krige, "queries"_a, "rows"_a, "precision"_a, "values"_a, "threads"_a)
      .def("weights", &kriging_weights, "queries"_a, "threads"_a);
}

}  // namespace lapgraph::bindings
