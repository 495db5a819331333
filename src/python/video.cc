#include "python/bindings.h"

namespace frameloom::python {
namespace {

Video open(nb::handle source, std::optional<int> stream, std::optional<double> fps,
           bool hold_file) {
  const ScanEntry entry = to_entry(source);
  const WithoutGil released;
  return std::visit(
      [&](const auto& from) {
        return Video(from, {stream, fps, check_signals, hold_file});
      },
      entry);
}

void bind_results(nb::module_& module) {
  nb::class_<Frames>(module, "Frames")
      .def_ro("data", &Frames::data, nb::rv_policy::copy)
      .def_ro("stats", &Frames::stats, nb::rv_policy::copy)
      .def("indices", [](const Frames& frames) { return to_numpy(frames.indices); })
      .def("times", [](const Frames& frames) { return to_numpy(frames.times); });
  nb::class_<Planes, Frames>(module, "Planes")
      .def_prop_ro("luma",
                   [](const Planes& planes) {
                     return std::array{planes.luma.height, planes.luma.width};
                   })
      .def_prop_ro("chroma",
                   [](const Planes& planes) {
                     return std::array{planes.chroma.height, planes.chroma.width};
                   })
      .def_prop_ro("color_json", [](const Planes& planes) { return to_json(planes.color); })
      .def("description",
           [](const Planes& planes) {
             return KeptFrames{{std::ssize(planes.indices)}, {{planes.format, planes.orientation}}};
           })
      .def_ro("bit_depth", &Planes::bit_depth);
}

}  // namespace

void bind_video(nb::module_& module) {
  bind_results(module);
  using Time = std::optional<double>;
  nb::class_<FrameBudget>(module, "FrameBudget")
      .def(nb::init<double, int, int, std::optional<int>, int, Time, Time>(), nb::arg(), nb::arg(),
           nb::arg(), nb::arg().none(), nb::arg(), nb::arg().none(), nb::arg().none())
      .def("pick", &FrameBudget::pick);
  nb::class_<Video>(module, "Video")
      .def_static("open", open, nb::arg("source"), nb::arg("stream").none(), nb::arg("fps").none(),
                  nb::arg("hold_file") = false)
      .def("__len__", [](const Video& video) { return video.info().frames; })
      .def("info_json", [](const Video& video) { return to_json(video.info()); })
      .def("times", [](const Video& video) { return to_numpy(video.times()); })
      .def("timestamps",
           [](const Video& video) {
             const auto [time_base, starts, durations] = video.timestamps();
             return nb::make_tuple(time_base, to_numpy(starts), to_numpy(durations));
           })
      .def(
          "header_json", [](const Video& video) { return video.header_json(check_signals); },
          nb::call_guard<WithoutGil>())
      .def("indices_for",
           [](const Video& video, const FrameBudget& budget) {
             return to_numpy(video.indices_for(budget));
           })
      .def(
          "indices_at",
          [](const Video& video, const Vector<double>& times, bool nearest,
             std::optional<double> tolerance) {
            return to_numpy(video.indices_at(view(times), {nearest, tolerance}));
          },
          nb::arg("times"), nb::arg("nearest"), nb::arg("tolerance").none())
      .def(
          "read",
          [](const Video& video, const Vector<std::int64_t>& indices, const Transform& transform,
             const Output& output) { return video.read(view(indices), transform, output); },
          nb::call_guard<WithoutGil>())
      .def(
          "read_planes",
          [](const Video& video, const Vector<std::int64_t>& indices, const Output& output) {
            return video.read_planes(view(indices), output);
          },
          nb::call_guard<WithoutGil>());
}

}  // namespace frameloom::python
