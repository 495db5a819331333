#include "python/bindings.h"

namespace frameloom::python {

void bind_trace(nb::module_& module) {
  nb::class_<Trace>(module, "Trace")
      .def(nb::init<>())
      .def("stop", &Trace::stop)
      .def("save", [](Trace& trace, const nb::bytes& path) { trace.save(to_path(path)); })
      .def("summary_json", &Trace::summary_json)
      .def("summary_text", &Trace::summary_text);
}

}  // namespace frameloom::python
