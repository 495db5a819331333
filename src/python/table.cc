// Tables cross by Arrow's C stream interface, and expressions as they are.
#include <arrow/c/bridge.h>
#include <arrow/c/helpers.h>
#include <arrow/table.h>
#include <nanobind/stl/variant.h>

#include "catalog/arrays.h"
#include "python/project_bindings.h"

namespace frameloom::python {
namespace {

using catalog::must;

constexpr const char* kCapsuleName = "arrow_array_stream";

nb::capsule to_stream(const ArrowTable& own) {
  auto stream = std::make_unique<ArrowArrayStream>();
  must(arrow::ExportRecordBatchReader(std::make_shared<arrow::TableBatchReader>(own.table),
                                      stream.get()));
  return {stream.release(), kCapsuleName, [](void* held) noexcept {
            const std::unique_ptr<ArrowArrayStream> unread(static_cast<ArrowArrayStream*>(held));
            ArrowArrayStreamRelease(unread.get());
          }};
}

ArrowTable from_stream(const nb::capsule& capsule) {
  auto* stream = static_cast<ArrowArrayStream*>(capsule.data(kCapsuleName));
  const WithoutGil released;
  Table table = must(must(arrow::ImportRecordBatchReader(stream))->ToTable());
  must(table->Validate());
  return {std::move(table)};
}

}  // namespace

void bind_table(nb::module_& module) {
  nb::class_<ArrowTable>(module, "Table")
      .def_static("from_stream", from_stream)
      .def("__bool__", [](const ArrowTable& own) { return own.table != nullptr; })
      .def(
          "__arrow_c_stream__", [](const ArrowTable& own, nb::handle) { return to_stream(own); },
          nb::arg("requested_schema").none() = nb::none());
  nb::class_<Expression>(module, "Expression")
      .def_static("parse", &Expression::parse)
      .def_static("column", &Expression::column)
      .def_static("literal", &Expression::literal, nb::arg().none())
      .def_static("call", &Expression::call)
      .def("text", &Expression::text);
  module.def("mask_pixels", [](const std::vector<std::vector<double>>& polygons,
                               std::string_view rle, int height, int width) {
    return to_numpy(mask_pixels(polygons, rle, {height, width}));
  });
  module.def(
      "set_progress_sink",
      [](const std::optional<nb::callable>& write) {
        if (!write) return set_progress_sink({});
        set_progress_sink([call = share(*write)](const std::string& text) {
          const WithGil gil;
          try {
            (*call)(text);
          } catch (const nb::python_error& error) {  // A bar may be drawn from a destructor.
            if (error.matches(PyExc_KeyboardInterrupt)) PyErr_SetInterrupt();
          }
        });
      },
      nb::arg().none());
}

}  // namespace frameloom::python
