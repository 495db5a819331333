#include <bit>

#include "python/bindings.h"

namespace frameloom::python {
namespace {

/// Memory that a Python object owns, such as a torch tensor.
class ForeignBuffer final : public Buffer {
 public:
  /// From (owner, address, stream).
  explicit ForeignBuffer(const nb::tuple& allocation)
      : owner(share(allocation[0])),
        data_(pointer(allocation[1])),
        stream_(pointer(allocation[2])) {}

  void* data() override { return data_; }
  Stream stream() const override { return stream_; }

  const std::shared_ptr<nb::object> owner;

 private:
  static void* pointer(nb::handle number) {
    return std::bit_cast<void*>(nb::cast<std::uintptr_t>(number));
  }

  void* data_;
  Stream stream_;
};

Allocator foreign_allocator(nb::object callable) {
  return [allocate = share(std::move(callable))](const TensorSpec& spec) {
    const WithGil gil;
    return std::make_shared<ForeignBuffer>(
        nb::tuple((*allocate)(spec.shape, to_string(spec.dtype))));
  };
}

/// `offset` is in bytes. `strides` are in elements, and empty for a contiguous tensor.
template <class Framework>
auto export_view(const Tensor& tensor, std::int64_t offset,
                 const std::vector<std::int64_t>& strides) {
  using Code = nb::dlpack::dtype_code;
  const bool integer = tensor.dtype == DType::kUint8 || tensor.dtype == DType::kUint16;
  const Code code =
      integer ? Code::UInt : (tensor.dtype == DType::kBfloat16 ? Code::Bfloat : Code::Float);
  const nb::dlpack::dtype dtype{static_cast<std::uint8_t>(code),
                                static_cast<std::uint8_t>(8 * size_of(tensor.dtype)), 1};
  const std::vector<std::size_t> shape(tensor.shape.begin(), tensor.shape.end());
  const nb::capsule owner(new std::shared_ptr<Buffer>(tensor.buffer), [](void* held) noexcept {
    delete static_cast<std::shared_ptr<Buffer>*>(held);
  });
  const bool on_gpu = tensor.device.kind == Device::kCuda;
  return nb::ndarray<Framework>(tensor.data<std::uint8_t>() + offset, shape.size(), shape.data(),
                                owner, strides.empty() ? nullptr : strides.data(), dtype,
                                on_gpu ? nb::device::cuda::value : nb::device::cpu::value,
                                on_gpu ? tensor.device.index : 0)
      .cast();
}

template <class Framework>
auto export_as(const Tensor& tensor) {
  return export_view<Framework>(tensor, 0, {});
}

auto export_plane(Tensor bytes, std::int64_t offset, std::vector<std::int64_t> shape,
                  const std::vector<std::int64_t>& strides, bool wide) {
  bytes.shape = std::move(shape);
  bytes.dtype = wide ? DType::kUint16 : DType::kUint8;
  return export_view<nb::array_api>(bytes, offset, strides);
}

void make_output(Output* output, std::string_view device, std::optional<std::string_view> dtype,
                 std::string_view layout, std::string_view decoder, int threads,
                 const std::optional<nb::callable>& allocator) {
  new (output) Output{.device = parse_device(device),
                      .dtype = dtype ? std::optional(parse_dtype(*dtype)) : std::nullopt,
                      .layout = parse_channel_order(layout),
                      .decoder = parse_decoder_choice(decoder),
                      .threads = threads,
                      .allocator = allocator ? foreign_allocator(*allocator) : Allocator(),
                      .interrupt = check_signals};
}

}  // namespace

void bind_tensor(nb::module_& module) {
  module.def("resolve_device", [](std::string_view name) { return to_string(parse_device(name)); });
  nb::class_<Output>(module, "Output")
      .def("__init__", make_output, nb::arg("device"), nb::arg("dtype").none(), nb::arg("layout"),
           nb::arg("decoder"), nb::arg("threads"), nb::arg("allocator").none());
  nb::class_<Stats>(module, "Stats")
      .def("json", nb::overload_cast<const Stats&>(to_json))
      .def_prop_ro("layout_fault",
                   [](const Stats& stats) { return from_path_text(stats.layout_fault); });
  nb::class_<Tensor>(module, "Tensor")
      .def_prop_ro("shape", [](const Tensor& tensor) { return tensor.shape; })
      .def_prop_ro("dtype", [](const Tensor& tensor) { return to_string(tensor.dtype); })
      .def_prop_ro("device", [](const Tensor& tensor) { return to_string(tensor.device); })
      .def("owner",
           [](const Tensor& tensor) { return *dynamic_cast<ForeignBuffer&>(*tensor.buffer).owner; })
      .def("numpy", export_as<nb::numpy>)
      .def("dlpack", export_as<nb::array_api>)
      .def("dlpack_plane", export_plane)
      .def("used_on", [](Tensor& tensor, std::uintptr_t stream) {
        tensor.buffer->used_on(std::bit_cast<Stream>(stream));
      });
}

}  // namespace frameloom::python
