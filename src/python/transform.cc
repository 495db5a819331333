#include "python/bindings.h"

namespace frameloom::python {

void bind_transform(nb::module_& module) {
  nb::class_<Transform>(module, "Transform")
      .def(nb::init<>())
      .def("crop",
           [](Transform& t, double x1, double y1, double x2, double y2) {
             t.steps.emplace_back(Crop{{x1, y1, x2, y2}});
           })
      .def("center_crop",
           [](Transform& t, int height, int width) {
             t.steps.emplace_back(CenterCrop{{height, width}});
           })
      .def("aspect_crop",
           [](Transform& t, double ratio) { t.steps.emplace_back(AspectCrop{ratio}); })
      .def("resize",
           [](Transform& t, int height, int width) {
             t.steps.emplace_back(Resize{{height, width}});
           })
      .def("resize_short_side",
           [](Transform& t, int length) { t.steps.emplace_back(ResizeShortSide{length}); })
      .def("random_resized_crop",
           [](Transform& t, int height, int width, std::array<double, 2> scale,
              std::array<double, 2> ratio) {
             t.steps.emplace_back(RandomResizedCrop{{height, width}, scale, ratio});
           })
      .def("flip",
           [](Transform& t, double x, double y) {
             t.steps.emplace_back(Flip{x, y});
           })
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
      .def_rw("seed", &Transform::seed)
      .def_rw("keep_hdr", &Transform::keep_hdr);
}

}  // namespace frameloom::python
