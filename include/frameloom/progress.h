#pragma once

#include <functional>
#include <string>

namespace frameloom {

/// Takes the text that redraws the progress bar of long work. It may be called on any thread.
using ProgressSink = std::function<void(const std::string& text)>;

/// By default the text goes to standard error, if that is a terminal. An empty sink hides it.
void set_progress_sink(ProgressSink sink);

}  // namespace frameloom
