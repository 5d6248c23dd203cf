#include "common.hpp"
#include "lapgraph/graph/group_laplacian.hpp"

namespace lapgraph::bindings {
namespace {

/// Returns the values, columns and offsets of a CSR matrix.
py::tuple group_rows(const Graph& graph, const Array<Node>& group, Node n_groups) {
  Rows<> rows = without_gil(1, [&](const Execution& execution) {
    return group_laplacian(graph, view(group), n_groups, execution);
  });
  return py::make_tuple(to_array(std::move(rows.values)), to_array(std::move(rows.columns)),
                        to_array(std::move(rows.offsets)));
}

}  // namespace

void bind_tiles(py::module_ module) {
  module.def("group_laplacian", &group_rows, "graph"_a, "group"_a, "n_groups"_a);
}

}  // namespace lapgraph::bindings
