#include "base/cancel.h"
#include "io/location.h"
#include "python/bindings.h"

namespace frameloom::python {
namespace {

/// Bytes that Python code supplies, such as a file object's.
class CallbackSource final : public Source {
 public:
  /// `read(offset, size)` returns exactly `size` bytes, or raises an exception whose text is the
  /// cause.
  CallbackSource(std::string name, std::int64_t size, nb::object read)
      : name_(std::move(name)), size_(size), read_(share(std::move(read))) {}

  const std::string& name() const override { return name_; }
  std::int64_t size() const override { return size_; }

  void read(std::span<const ReadRequest> requests) const override {
    const WithGil gil;
    try {
      for (const auto& [offset, into] : requests) {
        const nb::bytes got((*read_)(offset, into.size()));
        if (got.size() != into.size())
          throw IoError(name_, "the source changed after it was opened");
        std::copy_n(got.c_str(), into.size(), into.begin());
      }
    } catch (const nb::python_error& error) {
      if (error.matches(PyExc_Exception)) throw IoError(name_, nb::str(error.value()).c_str());
      Cancel::request_current();  // Ctrl-C, which no retry may swallow.
      throw;
    }
  }

 private:
  std::string name_;
  std::int64_t size_;
  std::shared_ptr<nb::object> read_;
};

}  // namespace

void bind_source(nb::module_& module) {
  module.def("display_name", [](const nb::bytes& location) {
    return from_path_text(display_name(to_path(location)));
  });
  nb::class_<OpenSource>(module, "Source")
      .def_static("from_bytes",
                  [](const nb::bytes& data, const nb::bytes& name) {
                    return OpenSource{
                        memory_source({static_cast<const std::uint8_t*>(data.data()), data.size()},
                                      share(data), to_path(name))};
                  })
      .def_static("from_reader",
                  [](const nb::callable& read, std::int64_t size, const nb::bytes& name) {
                    return OpenSource{std::make_shared<CallbackSource>(to_path(name), size, read)};
                  });
}

}  // namespace frameloom::python
