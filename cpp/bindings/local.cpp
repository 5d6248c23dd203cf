#include "common.hpp"

namespace lapgraph::bindings {

void bind_local(py::module_) {}

}  // namespace lapgraph::bindings
