#include "common.hpp"
#include "lapgraph/graph/matrix_graph.hpp"
#include "lapgraph/solve/solver.hpp"

namespace lapgraph::bindings {
namespace {

template <class Index>
Graph graph_to_solve(const Array<Offset>& offsets, const Array<Index>& columns,
                     const Array<double>& values, double tolerance, int threads) {
  return without_gil(threads, [&](const Execution& execution) {
    return detail::matrix_graph(view(offsets), view(columns), view(values), tolerance, execution);
  });
}

template <class Index>
py::tuple row_sums(const Array<Offset>& offsets, const Array<Index>& columns,
                   const Array<double>& values, int threads) {
  detail::RowSums sums = without_gil(threads, [&](const Execution& execution) {
    return detail::row_sums(view(offsets), view(columns), view(values), execution);
  });
  return py::make_tuple(to_array(std::move(sums.diagonal)), to_array(std::move(sums.others)),
                        sums.mixed);
}

Solver make_solver(const Laplacian& laplacian, double rho, const Array<double>& mass,
                   Preconditioner preconditioner, int threads) {
  return without_gil(threads, [&](const Execution& execution) {
    return Solver(laplacian, rho, view(mass), preconditioner, execution);
  });
}

/// Returns an array like `rows`, filled by step(in, out, workspace, execution).
template <class Step>
Array<double> map_rows(const Array<double>& rows, Offset n, int threads, Step&& step) {
  require(rows.ndim() == 2 && rows.shape(1) == n, "expected one vector in each row");
  Array<double> results({Offset{rows.shape(0)}, n});
  without_gil(threads, [&, out = mutable_view(results)](const Execution& execution) {
    SolveWorkspace workspace;
    step(view(rows), out, workspace, execution);
  });
  return results;
}

/// Returns the solutions, the most iterations and the largest residual.
template <class Any, bool Smooth>
py::tuple iterate(const Any& solver, const Array<double>& rows, double rtol, Offset max_iterations,
                  int threads) {
  SolveReport worst;
  const Array<double> results = map_rows(
      rows, solver.size(), threads, [&](auto in, auto out, auto& workspace, auto& execution) {
        const SolveOptions options{rtol, max_iterations};
        worst = Smooth ? solver.smooth(in, out, workspace, options, execution)
                       : solver.solve(in, out, workspace, options, execution);
      });
  return py::make_tuple(results, worst.iterations, worst.residual);
}

template <class Any>
py::class_<Any> bind_solver(py::module_ module, const char* name) {
  return py::class_<Any>(module, name)
      .def("solve", &iterate<Any, false>, "rows"_a, "rtol"_a, "max_iterations"_a, "threads"_a)
      .def("smooth", &iterate<Any, true>, "rows"_a, "rtol"_a, "max_iterations"_a, "threads"_a);
}

PowerSolver make_power_solver(const Laplacian& laplacian, double rho, int order,
                              const Array<double>& mass, int threads) {
  return without_gil(threads, [&](const Execution& execution) {
    return PowerSolver(laplacian, rho, order, view(mass), execution);
  });
}

Array<double> precondition(const Solver& solver, const Array<double>& rows, int threads) {
  return map_rows(rows, solver.size(), threads,
                  [&](auto in, auto out, auto& workspace, auto& execution) {
                    solver.precondition(in, out, workspace, execution);
                  });
}

/// The multigrid's product, in node order, for tests. x is padded with zeros.
/// Returns the result, and the factor that it holds.
py::tuple sliced_product(const Laplacian& laplacian, const Array<float>& x) {
  const Offset size = detail::padded(laplacian.graph().n_nodes());
  require(x.size() >= size, "x needs 16 zeros after the nodes");
  Buffer<float> out(size);
  const detail::Slices* slices = without_gil(1, [&](const Execution& execution) {
    const Level& level = laplacian.levels(execution)[0];
    level.product<1>(x.data(), 0, size, out.data());
    return level.slices.get();
  });
  out.resize(laplacian.graph().n_nodes());
  return py::make_tuple(to_array(std::move(out)), slices->unit());
}

}  // namespace

void bind_solve(py::module_ module) {
  py::enum_<Preconditioner>(module, "Preconditioner")
      .value("automatic", Preconditioner::automatic)
      .value("jacobi", Preconditioner::jacobi)
      .value("multigrid", Preconditioner::multigrid);

  module.def("matrix_graph", &graph_to_solve<std::int32_t>, "offsets"_a, "columns"_a.noconvert(),
             "values"_a, "tolerance"_a, "threads"_a);
  module.def("matrix_graph", &graph_to_solve<std::int64_t>, "offsets"_a, "columns"_a, "values"_a,
             "tolerance"_a, "threads"_a);
  module.def("row_sums", &row_sums<std::int32_t>, "offsets"_a, "columns"_a.noconvert(), "values"_a,
             "threads"_a);
  module.def("row_sums", &row_sums<std::int64_t>, "offsets"_a, "columns"_a, "values"_a,
             "threads"_a);

  py::class_<Laplacian>(module, "Laplacian")
      .def(py::init<const Graph&>(), "graph"_a, py::keep_alive<1, 2>())
      .def("sliced_product", &sliced_product, "x"_a);

  bind_solver<Solver>(module, "Solver")
      .def(py::init(&make_solver), "laplacian"_a, "rho"_a, "mass"_a, "preconditioner"_a,
           "threads"_a, py::keep_alive<1, 2>())
      .def("precondition", &precondition, "rows"_a, "threads"_a);
  bind_solver<PowerSolver>(module, "PowerSolver")
      .def(py::init(&make_power_solver), "laplacian"_a, "rho"_a, "order"_a, "mass"_a, "threads"_a,
           py::keep_alive<1, 2>());
}

}  // namespace lapgraph::bindings
