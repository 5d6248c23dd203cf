#include "common.hpp"

namespace lapgraph::bindings {

void bind_local_average(py::module_) {}

}  // namespace lapgraph::bindings
