#include "lapgraph/graph/listed_graph.hpp"
#include "points.hpp"

namespace lapgraph::bindings {
namespace {

template <class Scalar>
DenseRows rows_of(const Array<Scalar>& array, bool cosine, int threads) {
  const Points<Scalar> points = points_of(array);
  return without_gil(
      threads, [&](const Execution& execution) { return DenseRows(points, cosine, execution); });
}

template <class Scalar>
ApproximateIndex index_of(const Array<Scalar>& array, bool cosine, int threads) {
  DenseRows rows = rows_of(array, cosine, threads);
  return without_gil(threads, [&](const Execution& execution) {
    return ApproximateIndex(std::move(rows), execution);
  });
}

/// Calls report(percent) whenever another hundredth of the search is done.
std::optional<ApproximateLists> search(const ApproximateIndex& index, Offset k,
                                       ApproximateOptions options, const py::function& report,
                                       int threads) {
  SearchProgress progress;
  options.progress = &progress;
  return without_gil(threads, [&](const Execution& execution) {
    Offset reported = 0;
    const auto poll = [&] {
      execution.poll();
      const Offset percent = 100 * progress.done / std::max<Offset>(progress.total, 1);
      if (std::exchange(reported, percent) < percent) with_gil([&] { report(percent); });
    };
    return index.own_lists(k, options, {threads, poll});
  });
}

/// Returns the distances, nodes and offsets of the lists, each node's row, and the recall; or None.
py::object own_lists(const ApproximateIndex& index, Offset k, bool both_ways, double recall,
                     double max_work, double max_edges, const py::function& report, int threads) {
  auto found = search(index, k, {recall, true, max_work, max_edges}, report, threads);
  if (!found) return py::none();
  Rows<>& lists = found->lists;
  if (both_ways) {
    lists = without_gil(threads, [&](const Execution& execution) {
      const auto length = [](Offset, Node, double distance, bool) { return distance; };
      return detail::joined_lists(std::move(lists), false, infinity, execution, length);
    });
  }
  return py::make_tuple(to_array(std::move(lists.values)), to_array(std::move(lists.columns)),
                        to_array(std::move(lists.offsets)), to_array(std::move(found->order)),
                        found->recall);
}

/// Returns the graph and the recall, or None.
py::object graph(const ApproximateIndex& index, Offset k, Kernel kernel, double one_way_weight,
                 double recall, double max_work, double max_edges, const py::function& report,
                 int threads) {
  const KnnOptions options{kernel, one_way_weight};
  auto found =
      search(index, k, {recall, needs_distances(options), max_work, max_edges}, report, threads);
  if (!found) return py::none();
  const double measured = found->recall;
  Graph joined = without_gil(threads, [&](const Execution& execution) {
    return knn_graph(std::move(*found), k, options, execution);
  });
  return py::make_tuple(std::move(joined), measured);
}

/// Returns the distances and the rows, k for each query.
template <class Scalar>
py::tuple nearest_in_cells(const ApproximateIndex& index, const Array<Scalar>& queries, Offset k,
                           float reach, int threads) {
  DenseRows rows = rows_of(queries, index.table().cosine(), threads);
  Rows<> lists = without_gil(threads, [&](const Execution& execution) {
    return index.nearest(std::move(rows), k, reach, execution);
  });
  return py::make_tuple(to_array(std::move(lists.values)), to_array(std::move(lists.columns)));
}

float reach_for(const ApproximateIndex& index, Offset k, double recall, int threads) {
  return without_gil(
      threads, [&](const Execution& execution) { return index.reach_for(k, recall, execution); });
}

template <class Scalar>
void bind_for(py::class_<ApproximateIndex>& index) {
  // The index reads the array for as long as it lives, so that must not be a converted copy.
  index.def(py::init(&index_of<Scalar>), "points"_a.noconvert(), "cosine"_a, "threads"_a,
            py::keep_alive<1, 2>());
  index.def("nearest", &nearest_in_cells<Scalar>, "queries"_a.noconvert(), "k"_a, "reach"_a,
            "threads"_a);
}

}  // namespace

void bind_approximate(py::module_ module) {
  py::class_<ApproximateIndex> index(module, "Index");
  bind_for<float>(index);
  bind_for<double>(index);
  index.def("reach_for", &reach_for, "k"_a, "recall"_a, "threads"_a);
  index.def("own_lists", &own_lists, "k"_a, "both_ways"_a, "recall"_a, "max_work"_a, "max_edges"_a,
            "report"_a, "threads"_a);
  index.def("graph", &graph, "k"_a, "kernel"_a, "one_way_weight"_a, "recall"_a, "max_work"_a,
            "max_edges"_a, "report"_a, "threads"_a);
}

}  // namespace lapgraph::bindings
