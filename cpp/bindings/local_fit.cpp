#include "lapgraph/graph/local_fit.hpp"

#include "common.hpp"

namespace lapgraph::bindings {
namespace {

template <class Rule>
Array<double> predict(const Rule& rule, const KdTree& tree, const Array<double>& mass,
                      const Array<double>& values, const KdTree& queries, Offset k, int threads) {
  require(values.ndim() == 2, "values must be a two-dimensional array");
  const Offset columns = values.shape(1);
  Array<double> result({Offset{queries.size()}, columns});
  const Span<double> out = mutable_view(result);
  without_gil(threads, [&](const Execution& execution) {
    local_fit(tree, view(mass), view(values), columns, queries, k, rule, out, execution);
  });
  return result;
}

/// A dense matrix with a row for each query and a column for each point.
template <class Rule>
Array<double> weights(const Rule& rule, const KdTree& tree, const Array<double>& mass,
                      const KdTree& queries, Offset k, int threads) {
  const Offset n = tree.size();
  Array<double> result({Offset{queries.size()}, n});
  const Span<double> out = mutable_view(result);
  const auto scatter = [&](Node query, const Neighborhood& nearby) {
    std::fill_n(&out[query * n], n, 0);
    for (Offset i = 0; i < nearby.size; ++i) out[query * n + nearby.points[i]] = nearby.weights[i];
  };
  without_gil(threads, [&](const Execution& execution) {
    for_each_local_fit(tree, view(mass), queries, k, rule, scatter, execution);
  });
  return result;
}

Array<Node> leaf_starts(const KdTree& tree) {
  Buffer<Node> starts;
  tree.for_each_leaf_of(0, tree.size(), [&](Node, Node first, Node) { starts.push_back(first); });
  return to_array(std::move(starts));
}

template <class Rule>
py::class_<Rule> bind_rule(py::module_& module, const char* name) {
  return py::class_<Rule>(module, name)
      .def("predict", &predict<Rule>, "tree"_a, "mass"_a, "values"_a, "queries"_a, "k"_a,
           "threads"_a)
      .def("weights", &weights<Rule>, "tree"_a, "mass"_a, "queries"_a, "k"_a, "threads"_a);
}

}  // namespace

void bind_local_fit(py::module_ module) {
  bind_rule<LocalMean>(module, "LocalMean").def(py::init<>());
  bind_rule<LocalLinear>(module, "LocalLinear").def(py::init<double>(), "ridge"_a);
  module.def("leaf_starts", &leaf_starts, "tree"_a);
}

}  // namespace lapgraph::bindings
