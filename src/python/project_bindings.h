// What the bindings of projects and of their queries share.
#pragma once

#include "base/cancel.h"
#include "python/bindings.h"

namespace frameloom::python {

/// Null where there is none.
struct ArrowTable {
  Table table;
};

/// Work without the GIL that Ctrl-C stops.
class Stoppable {
  Cancel cancel_{check_signals};
  Cancel::Scope scope_{cancel_};
  WithoutGil released_;
};
using Interruptible = nb::call_guard<Stoppable>;

template <class Work>
auto interruptibly(const Work& work) {
  const Stoppable stoppable;
  return work();
}

}  // namespace frameloom::python
