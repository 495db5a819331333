#include "python/bindings.h"
#include "transform/transform_text.h"

namespace frameloom::python {

void bind_transform(nb::module_& module) {
  nb::class_<Transform>(module, "Transform")
      .def(nb::init<>())
      .def("add", [](Transform& t, std::string_view step) { t.steps.push_back(parse_step(step)); })
      .def("normalize",
           [](Transform& t, std::array<float, 3> mean, std::array<float, 3> std) {
             t.normalize = {mean, std};
           })
      .def("normalize_as",
           [](Transform& t, std::string_view name) { t.normalize = Normalize::named(name); })
      .def("set_interpolation",
           [](Transform& t, std::string_view name) { t.interpolation = parse_interpolation(name); })
      .def("set_matrix", [](Transform& t, std::string_view name) { t.matrix = parse_matrix(name); })
      .def("set_range", [](Transform& t, std::string_view name) { t.range = parse_range(name); })
      .def("json", [](const Transform& t) { return dump(to_json_value(t)); })
      .def_rw("fill", &Transform::fill)
      .def_rw("min_visibility", &Transform::min_visibility)
      .def_rw("seed", &Transform::seed)
      .def_rw("keep_hdr", &Transform::keep_hdr);
}

}  // namespace frameloom::python
