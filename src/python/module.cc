#include <system_error>

#include "cli/cli.h"
#include "python/bindings.h"

namespace frameloom::python {
namespace {

/// Exceptions registered later are tried first.
template <class Thrown>
void translate(nb::handle type) {
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* raised) {
        try {
          std::rethrow_exception(thrown);
        } catch (const Thrown& error) {
          PyErr_SetObject(static_cast<PyObject*>(raised), from_path_text(error.what()).ptr());
        }
      },
      type.inc_ref().ptr());
}

void bind_errors() {
  const nb::module_ errors = nb::module_::import_("frameloom.errors");
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const std::system_error& error) {
      if (error.code() != std::errc::resource_unavailable_try_again) throw;
      PyErr_SetString(PyExc_MemoryError, "cannot start a thread: out of memory or of processes");
    }
  });
  translate<std::invalid_argument>(PyExc_ValueError);
  translate<std::out_of_range>(PyExc_IndexError);
  translate<Error>(errors.attr("Error"));
  translate<IoError>(errors.attr("IoError"));
  translate<DataError>(errors.attr("DataError"));
  translate<MediaError>(errors.attr("MediaError"));
  translate<ShapeError>(errors.attr("ShapeError"));
  translate<DeviceError>(errors.attr("DeviceError"));
}

int run_cli(const std::vector<nb::bytes>& encoded, const nb::callable& load_model,
            const nb::callable& package_version) {
  std::vector<std::string> arguments(encoded.size());
  std::ranges::transform(encoded, arguments.begin(), to_path);
  // The engine's threads may need the GIL, to draw a progress bar.
  const WithoutGil released;
  const auto load = [&](const auto&... texts) {
    const WithGil gil;
    try {
      return nb::cast<Model>(load_model(from_path_text(texts)...));
    } catch (const nb::python_error& error) {
      throw Error(nb::str(error.value()).c_str());
    }
  };
  return cli::run(arguments, load, [&](const std::string& name) {
    const WithGil gil;
    return nb::cast<std::string>(package_version(name));
  });
}

}  // namespace
}  // namespace frameloom::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace frameloom::python;
  // Readers may stay open until the interpreter exits.
  nb::set_leak_warnings(false);
  bind_errors();
  bind_source(module);
  bind_tensor(module);
  bind_transform(module);
  bind_video(module);
  bind_planes(module);
  bind_first_layer(module);
  bind_trace(module);
  bind_live(module);
  bind_table(module);
  bind_batch(module);
  bind_query(module);
  bind_project(module);
  bind_timesteps(module);
  module.def("run_cli", run_cli);
  module.def("version", frameloom::version);
}
