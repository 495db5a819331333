// What the binding files share. The names that users see are in python/frameloom.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "frameloom/frameloom.h"

namespace frameloom::python {

namespace nb = nanobind;

struct OpenSource {
  std::shared_ptr<const Source> source;
};

void bind_source(nb::module_& module);
void bind_tensor(nb::module_& module);
void bind_transform(nb::module_& module);
void bind_video(nb::module_& module);
void bind_planes(nb::module_& module);
void bind_first_layer(nb::module_& module);
void bind_trace(nb::module_& module);
void bind_live(nb::module_& module);
void bind_table(nb::module_& module);
void bind_batch(nb::module_& module);
void bind_query(nb::module_& module);
void bind_project(nb::module_& module);
void bind_timesteps(nb::module_& module);

/// Python ends a daemon thread that asks for the GIL during exit by unwinding it, which would abort
/// in a destructor. Such a thread sleeps instead, until the process is gone.
template <class Acquire>
void acquire_or_sleep(const Acquire& acquire) {
  try {
    acquire();
  } catch (...) {
    for (;;) pause();
  }
}

class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() {
    acquire_or_sleep([&] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

class WithGil {
 public:
  WithGil() {
    acquire_or_sleep([&] { state_ = PyGILState_Ensure(); });
  }
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_{};
};

/// A reference that any thread may copy and drop.
inline std::shared_ptr<nb::object> share(nb::object object) {
  return {new nb::object(std::move(object)), [](nb::object* shared) {
            const WithGil gil;
            delete shared;
          }};
}

/// The engine's Interrupt: runs Python's signal handlers, so that Ctrl-C raises.
inline void check_signals() {
  // A daemon thread can outlive the interpreter, and asking for the GIL then would crash.
  if (Py_IsInitialized() == 0) return;
  const WithGil gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

/// Text that may hold file names, which need not be UTF-8.
inline nb::str from_path_text(const std::string& text) {
  PyObject* decoded = PyUnicode_DecodeFSDefaultAndSize(text.data(), std::ssize(text));
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

inline nb::list to_list(const std::vector<std::string>& paths) {
  nb::list list;
  for (const std::string& path : paths) list.append(from_path_text(path));
  return list;
}

inline std::string to_path(const nb::bytes& encoded) { return {encoded.c_str(), encoded.size()}; }

/// From a location's bytes or an OpenSource.
inline ScanEntry to_entry(nb::handle entry) {
  if (nb::isinstance<nb::bytes>(entry)) return to_path(nb::borrow<nb::bytes>(entry));
  return nb::cast<OpenSource&>(entry).source;
}

template <class T>
auto to_numpy(const std::vector<T>& values) {
  return nb::ndarray<nb::numpy, T>(const_cast<T*>(values.data()), {values.size()})
      .cast(nb::rv_policy::copy);
}

template <class T>
using Vector = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

template <class T>
std::span<const T> view(const Vector<T>& array) {
  return {array.data(), array.size()};
}

}  // namespace frameloom::python
