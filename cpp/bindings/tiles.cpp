#include "common.hpp"
#include "lapgraph/graph/group_laplacian.hpp"

namespace lapgraph::bindings {
namespace {

/// A copy whose rows are its nodes, so that vectors need no permuting on their way in and out.
Graph in_node_order(const Graph& graph) {
  return without_gil(1, [&](const Execution& execution) {
    const Rows<>& rows = graph.adjacency();
    Buffer<Node> order(Offset{graph.n_nodes()});
    std::iota(order.begin(), order.end(), 0);
    Rows<> copy(Buffer<Offset>(Span<const Offset>(rows.offsets)),
                Buffer<Node>(Span<const Node>(rows.columns)),
                Buffer<double>(Span<const double>(rows.values)));
    return Graph(std::move(copy), std::move(order), execution);
  });
}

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
  module.def("in_node_order", &in_node_order, "graph"_a);
  module.def("group_laplacian", &group_rows, "graph"_a, "group"_a, "n_groups"_a);
}

}  // namespace lapgraph::bindings
