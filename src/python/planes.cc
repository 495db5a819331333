#include <nanobind/stl/shared_ptr.h>

#include <cstring>

#include "base/require.h"
#include "python/bindings.h"
#include "transform/transform_text.h"

namespace frameloom::python {
namespace {

/// For each frame: luma and chroma size, bit depth, and each plane's offset, stride and step.
nb::object layouts_of(const KeptFrames& kept) {
  std::vector<std::int64_t> rows;
  for (const KeptFrame& frame : kept.frames) {
    const Size luma = frame.format.size, chroma = frame.format.chroma_size();
    rows.insert(rows.end(),
                {luma.height, luma.width, chroma.height, chroma.width, frame.format.bit_depth});
    for (const auto& [offset, stride, step] : frame.planes)
      rows.insert(rows.end(), {offset, stride, step});
  }
  return to_numpy(rows);
}

nb::tuple views_of(const KeptFrames& kept) {
  std::vector<std::int64_t> sizes;
  std::vector<double> matrices;
  for (std::size_t frame = 0; frame < kept.frames.size(); ++frame) {
    const auto [size, to_stored] = kept.view(frame);
    sizes.insert(sizes.end(), {size.height, size.width});
    matrices.insert(matrices.end(), to_stored.begin(), to_stored.end());
  }
  return nb::make_tuple(to_numpy(sizes), to_numpy(matrices));
}

KeptFrames blank_nv12(std::vector<std::int64_t> shape, int height, int width, int bit_depth,
                      std::string_view device) {
  return KeptFrames::uniform(std::move(shape), {{height, width}, bit_depth}, {},
                             parse_device(device));
}

/// The frames travel as their bytes, so a pickle is for processes of one installation.
nb::tuple state_of(const KeptFrames& kept) {
  static_assert(std::is_trivially_copyable_v<KeptFrame>);
  return nb::make_tuple(
      version(), kept.shape, nb::bytes(kept.frames.data(), kept.frames.size() * sizeof(KeptFrame)),
      to_list(kept.sources), dump(to_json_value(kept.transform)),
      kept.device.kind == Device::kCuda ? to_string(kept.device) : "cpu", kept.bytes);
}

void restore(KeptFrames* made, const nb::tuple& state) {
  require(nb::cast<std::string>(state[0]) == version(),
          "a batch of planes was pickled by another version of Frameloom; replay its manifest");
  const auto frames = nb::cast<nb::bytes>(state[2]);
  KeptFrames kept{nb::cast<std::vector<std::int64_t>>(state[1]),
                  std::vector<KeptFrame>(frames.size() / sizeof(KeptFrame)),
                  {},
                  transform_from(Json::parse(nb::cast<std::string>(state[4]))),
                  parse_device(nb::cast<std::string>(state[5])),
                  nb::cast<std::int64_t>(state[6])};
  std::memcpy(kept.frames.data(), frames.data(), kept.frames.size() * sizeof(KeptFrame));
  for (const nb::handle name : nb::list(state[3]))
    kept.sources.push_back(to_path(nb::steal<nb::bytes>(PyUnicode_EncodeFSDefault(name.ptr()))));
  new (made) KeptFrames(std::move(kept));
}

}  // namespace

void bind_planes(nb::module_& module) {
  nb::class_<KeptFrames>(module, "KeptFrames")
      .def_static("nv12", blank_nv12)
      .def("on",
           [](const KeptFrames& alike, std::string_view device) {
             const KeptFrame& frame = alike.frames.at(0);
             return KeptFrames::uniform(alike.shape, frame.format, frame.orientation,
                                        parse_device(device));
           })
      .def_ro("shape", &KeptFrames::shape)
      .def_ro("bytes", &KeptFrames::bytes)
      .def_prop_ro("on_gpu",
                   [](const KeptFrames& kept) { return kept.device.kind == Device::kCuda; })
      .def("layouts", layouts_of)
      .def("views", views_of)
      .def("color_json",
           [](const KeptFrames& kept, std::size_t frame) {
             return to_json(kept.frames.at(frame).format.color);
           })
      .def("tag",
           [](KeptFrames& kept, std::string_view matrix, std::string_view range) {
             for (KeptFrame& frame : kept.frames)
               frame.format.color = {parse_matrix(matrix), parse_range(range)};
           })
      .def("__getstate__", state_of)
      .def("__setstate__", restore);
}

}  // namespace frameloom::python
