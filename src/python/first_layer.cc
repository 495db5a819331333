#include <nanobind/stl/function.h>
#include <nanobind/stl/shared_ptr.h>

#include <bit>

#include "base/require.h"
#include "kernels/frame_pass.h"
#include "python/bindings.h"
#include "stem/layer_steps.h"

namespace frameloom::python {
namespace {

using Address = std::uintptr_t;
void* pointer(Address address) { return std::bit_cast<void*>(address); }

/// Kernel, stride, dilation, and padding before and after.
using AxisFields = std::array<int, 5>;

void make_convolution(Convolution* made, int channels, const std::vector<AxisFields>& axes,
                      int groups, std::string_view padding) {
  const auto from_end = [&](std::size_t place) {
    return place > axes.size() ? Convolution::Axis()
                               : std::bit_cast<Convolution::Axis>(axes[axes.size() - place]);
  };
  const Convolution own{channels,
                        from_end(2),
                        from_end(1),
                        axes.size() == 3,
                        from_end(3),
                        groups,
                        parse_padding_mode(padding)};
  own.validate();
  new (made) Convolution(own);
}

/// InputShape as torch's operators carry it.
using ShapeFields = std::array<std::int64_t, 6>;

InputShape shape_from(const ShapeFields& f) {
  return {f[0],
          f[1],
          {static_cast<int>(f[2]), static_cast<int>(f[3])},
          static_cast<SourceKind>(f[4]),
          static_cast<int>(f[5])};
}

/// -1 is the CPU.
Device device_from(int gpu) { return gpu < 0 ? Device() : Device{Device::kCuda, gpu}; }

nb::tuple describe_frames(const KeptFrames& frames, const Transform& more) {
  const FrameTable table = [&] {
    const WithoutGil released;
    return FrameTable(frames, more);
  }();
  const auto& [samples, length, size, kind, scale] = table.shape;
  return nb::make_tuple(
      ShapeFields{samples, length, size.height, size.width, static_cast<int>(kind), scale},
      to_numpy(table.rows));
}

nb::object to_python(const std::optional<PlanChoice>& choice) {
  if (!choice) return nb::none();
  nb::dict timings;
  for (const auto& [plan, time] : choice->milliseconds) timings[nb::cast(to_string(plan))] = time;
  return nb::make_tuple(to_string(choice->plan), timings);
}

nb::object choose(const FirstLayer& layer, const LayerInput& input, const nb::dict& runs,
                  const std::string& libraries) {
  FirstLayer::Candidates candidates;
  for (const auto [name, run] : runs)
    candidates[parse_layer_plan(nb::cast<std::string>(name))] =
        nb::cast<std::function<bool()>>(run);
  return to_python([&] {
    const WithoutGil released;
    return layer.choose(input, candidates, libraries);
  }());
}

void bind_operator(nb::module_& module) {
  nb::class_<FirstLayer>(module, "FirstLayer")
      .def("__init__",
           [](FirstLayer* made, const Convolution& convolution, std::string_view dtype, bool last) {
             new (made) FirstLayer(convolution, parse_dtype(dtype),
                                   last ? ChannelOrder::kLast : ChannelOrder::kFirst);
           })
      .def("check", [](const FirstLayer& layer,
                       const ShapeFields& shape) { layer.output(shape_from(shape), {}); })
      .def("refusal",
           [](const FirstLayer& layer, std::string_view plan, const LayerInput& input) {
             return layer.refusal(parse_layer_plan(plan), input.shape, input.device);
           })
      .def("workspace_bytes",
           [](const FirstLayer& layer, std::string_view plan, const LayerInput& input) {
             return layer.workspace_bytes(parse_layer_plan(plan), input.shape, input.device);
           })
      .def(
          "run",
          [](const FirstLayer& layer, std::string_view plan, const LayerInput& input,
             Address kernel, const std::array<std::int64_t, 5>& strides, Address bias,
             std::string_view dtype, Address workspace, Address activations) {
            layer.run(parse_layer_plan(plan), input,
                      {pointer(kernel), strides, pointer(bias), parse_dtype(dtype)},
                      pointer(workspace), pointer(activations));
          },
          nb::call_guard<WithoutGil>())
      .def("chosen",
           [](const FirstLayer& layer, const ShapeFields& shape, int gpu,
              const std::string& libraries) {
             return to_python(layer.chosen(shape_from(shape), device_from(gpu), libraries));
           })
      .def("choose", choose);
}

}  // namespace

void bind_first_layer(nb::module_& module) {
  module.def("check_layer_steps", [](const Transform& steps) { with_steps_of_layer({}, steps); });
  module.def("describe_frames", describe_frames);
  nb::class_<Convolution>(module, "Convolution")
      .def("__init__", make_convolution)
      .def("takes_patches", &Convolution::takes_patches)
      .def("text", &Convolution::text);
  nb::class_<FixedLayer>(module, "FixedLayer")
      .def("__init__",
           [](FixedLayer* made, const Convolution& convolution, const Transform& transform,
              const Vector<float>& kernel, const Vector<float>& bias) {
             new (made) FixedLayer{convolution,
                                   transform,
                                   {view(kernel).begin(), view(kernel).end()},
                                   {view(bias).begin(), view(bias).end()}};
           });
  nb::class_<LayerInput>(module, "LayerInput")
      .def("__init__",
           [](LayerInput* made, const ShapeFields& fields, Address planes, Address table,
              std::size_t table_bytes, int gpu, Address stream, int threads) {
             const InputShape shape = shape_from(fields);
             require(table_bytes == shape.frame_count() * sizeof(FramePass),
                     "the table is not that of these frames");
             new (made)
                 LayerInput{shape,           pointer(planes), pointer(table), device_from(gpu),
                            pointer(stream), threads};
           })
      .def(
          "sample_pixels",
          [](const LayerInput& input, std::string_view dtype, bool last, Address to) {
            sample_pixels(input, parse_dtype(dtype),
                          last ? ChannelOrder::kLast : ChannelOrder::kFirst, pointer(to));
          },
          nb::call_guard<WithoutGil>())
      .def(
          "sample_patches",
          [](const LayerInput& input, const Convolution& convolution, std::string_view dtype,
             std::int64_t pitch, Address to) {
            sample_patches(input, convolution, parse_dtype(dtype), pitch, pointer(to));
          },
          nb::call_guard<WithoutGil>());
  bind_operator(module);
}

}  // namespace frameloom::python
