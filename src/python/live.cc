#include "frameloom/live.h"

#include <nanobind/stl/pair.h>

#include "python/bindings.h"

namespace frameloom::python {
namespace {

template <class T, std::size_t kRank>
using Array = nb::ndarray<const T, nb::ndim<kRank>, nb::c_contig, nb::device::cpu>;

/// Its threads may need the GIL in order to end.
struct OpenLive {
  explicit OpenLive(std::unique_ptr<Live> opened) : live(std::move(opened)) {}
  OpenLive(const OpenLive&) = delete;
  OpenLive& operator=(const OpenLive&) = delete;
  ~OpenLive() {
    const WithoutGil released;
    live.reset();
  }

  std::unique_ptr<Live> live;
};

void open_live(OpenLive* self, const std::vector<nb::bytes>& encoded, const LiveOptions& options) {
  std::vector<std::string> sources(encoded.size());
  std::ranges::transform(encoded, sources.begin(), to_path);
  const WithoutGil released;
  new (self) OpenLive(std::make_unique<Live>(sources, options));
}

void add_lut(LiveOptions& options, const Array<float, 2>& colors, int side) {
  Lut lut{side, std::vector<std::array<float, 3>>(colors.size() / 3)};
  std::copy_n(colors.data(), 3 * lut.colors.size(), lut.colors.front().data());
  options.effects.emplace_back(std::move(lut));
}

Overlay overlay_of(const Array<std::uint8_t, 3>& rgba) {
  return {{static_cast<int>(rgba.shape(0)), static_cast<int>(rgba.shape(1))},
          {rgba.data(), rgba.data() + rgba.size()}};
}

void add_overlay(LiveOptions& options, nb::handle image, int left, int top, double opacity) {
  Overlay overlay = nb::isinstance<nb::bytes>(image)
                        ? Overlay::open(to_path(nb::borrow<nb::bytes>(image)))
                        : overlay_of(nb::cast<Array<std::uint8_t, 3>>(image));
  overlay.left = left, overlay.top = top, overlay.opacity = opacity;
  options.effects.emplace_back(std::move(overlay));
}

void set_step(LiveOptions& options, nb::callable step) {
  options.step = [shared = share(std::move(step))](const Tensor& tensor) {
    const WithGil gil;
    (*shared)(Tensor(tensor));
  };
}

void bind_live_options(nb::module_& module) {
  nb::class_<LiveOptions>(module, "LiveOptions")
      .def(nb::init<>())
      .def_rw("transform", &LiveOptions::transform)
      .def_rw("output", &LiveOptions::output)
      .def_rw("loop", &LiveOptions::loop)
      .def_rw("seconds", &LiveOptions::seconds, nb::arg("seconds").none())
      .def_rw("max_delay", &LiveOptions::max_delay)
      .def_rw("timeout", &LiveOptions::timeout)
      .def_rw("reconnect", &LiveOptions::reconnect)
      .def_rw("memory", &LiveOptions::memory)
      .def("add_effect",
           [](LiveOptions& to, std::string_view json) { to.effects.push_back(parse_effect(json)); })
      .def("add_lut", add_lut)
      .def("add_lut_file",
           [](LiveOptions& to, const nb::bytes& path) {
             to.effects.emplace_back(Lut::open(to_path(path)));
           })
      .def("add_overlay", add_overlay)
      .def("set_step", set_step)
      .def("set_mosaic",
           [](LiveOptions& to, int rows, int columns) {
             to.mosaic = {rows, columns};
           })
      .def("set_snapshots",
           [](LiveOptions& to, const nb::bytes& folder) { to.snapshots = to_path(folder); })
      .def("set_encoding",
           [](LiveOptions& options, const nb::bytes& to, bool overwrite, std::int64_t bitrate) {
             options.encoding = {to_path(to), overwrite, bitrate};
           });
}

template <class T, class Get>
auto column(const LiveBatch& batch, const Get& get) {
  std::vector<T> values;
  values.reserve(batch.frames.size());
  for (const LiveFrame& frame : batch.frames) values.push_back(std::invoke(get, frame));
  return values;
}

void bind_live_batch(nb::module_& module) {
  nb::class_<LiveBatch>(module, "LiveBatch")
      .def_ro("data", &LiveBatch::data, nb::rv_policy::copy)
      .def("channels",
           [](const LiveBatch& batch) {
             return to_numpy(column<std::int64_t>(batch, &LiveFrame::channel));
           })
      .def("media",
           [](const LiveBatch& batch) {
             return to_list(column<std::string>(batch, &LiveFrame::media));
           })
      .def("indices",
           [](const LiveBatch& batch) {
             return to_numpy(column<std::int64_t>(batch, &LiveFrame::index));
           })
      .def("times",
           [](const LiveBatch& batch) { return to_numpy(column<double>(batch, &LiveFrame::time)); })
      .def("fresh",
           [](const LiveBatch& batch) {
             return to_numpy(column<std::uint8_t>(batch, &LiveFrame::fresh));
           })
      .def("source_sizes", [](const LiveBatch& batch) {
        return column<std::pair<int, int>>(batch, [](const LiveFrame& frame) {
          return std::pair(frame.source_size.height, frame.source_size.width);
        });
      });
}

void set_boxes(OpenLive& self, int channel, const std::vector<std::array<double, 4>>& corners) {
  std::vector<Box> boxes(corners.size());
  std::ranges::transform(corners, boxes.begin(), [](const auto& box) {
    return Box{box[0], box[1], box[2], box[3]};
  });
  self.live->set_boxes(channel, std::move(boxes));
}

}  // namespace

void bind_live(nb::module_& module) {
  bind_live_options(module);
  bind_live_batch(module);
  const nb::call_guard<WithoutGil> released;
  nb::class_<OpenLive>(module, "Live")
      .def("__init__", open_live)
      .def(
          "next", [](OpenLive& self) { return self.live->next(); }, released)
      .def("add",
           [](OpenLive& self, const nb::bytes& source) {
             const std::string location = to_path(source);
             const WithoutGil without;
             return self.live->add(location);
           })
      .def(
          "remove", [](OpenLive& self, int channel) { self.live->remove(channel); }, released)
      .def("set_boxes", set_boxes, released)
      .def(
          "snapshot", [](OpenLive& self, int channel) { return self.live->snapshot(channel); },
          released)
      .def(
          "stats_json", [](OpenLive& self) { return to_json(self.live->stats()); }, released)
      .def(
          "close", [](OpenLive& self) { self.live->close(); }, released);
}

}  // namespace frameloom::python
