#include "common.hpp"

namespace lapgraph::bindings {

void bind_local_fit(py::module_) {}

}  // namespace lapgraph::bindings
