#include "common.hpp"
#include "lapgraph/resample/agreement.hpp"
#include "lapgraph/resample/lanczos.hpp"
#include "lapgraph/solve/coarsen.hpp"

namespace lapgraph::bindings {
namespace {

py::tuple recurrences(const Graph& graph, const Array<Node>& nodes, const Array<double>& mass,
                      const Array<double>& vectors, Offset steps, bool single, int threads) {
  require(vectors.ndim() == 2, "expected one vector in each row");
  const Design design{graph, view(nodes), view(mass)};
  Recurrences found = without_gil(threads, [&](const Execution& execution) {
    const auto run = single ? lanczos<float> : lanczos<double>;
    return run(design, view(vectors), vectors.shape(0), steps, execution);
  });
  return py::make_tuple(to_array(std::move(found.squared_norm)),
                        to_array(std::move(found.diagonal)),
                        to_array(std::move(found.off_diagonal)));
}

Array<double> agreement(const Graph& graph, const Array<Node>& nodes, const Array<double>& mass,
                        const Array<double>& vectors, double knee, bool single, int threads) {
  require(vectors.ndim() == 2, "expected one vector in each row");
  const Design design{graph, view(nodes), view(mass)};
  return to_array(without_gil(threads, [&](const Execution& execution) {
    const auto run = single ? neighbor_agreement<float> : neighbor_agreement<double>;
    return run(design, view(vectors), vectors.shape(0), knee, execution);
  }));
}

/// The graph of the aggregates, and the aggregate of each node.
py::tuple coarser(const Graph& graph, int threads) {
  Coarsening step =
      without_gil(threads, [&](const Execution& execution) { return coarsen(graph, execution); });
  return py::make_tuple(std::move(step.graph), to_array(std::move(step.parent)));
}

}  // namespace

void bind_resample(py::module_ module) {
  module.def("lanczos", &recurrences, "graph"_a, "nodes"_a, "mass"_a, "vectors"_a, "steps"_a,
             "single"_a, "threads"_a);
  module.def("neighbor_agreement", &agreement, "graph"_a, "nodes"_a, "mass"_a, "vectors"_a,
             "knee"_a, "single"_a, "threads"_a);
  module.def("coarsen", &coarser, "graph"_a, "threads"_a);
}

}  // namespace lapgraph::bindings
