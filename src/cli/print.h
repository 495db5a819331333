#pragma once

#include <string>

#include "base/json.h"

namespace frameloom::cli {

/// A JSON object as it is, or as aligned names and values.
void print_report(const std::string& json, bool as_json);

/// With no characters that would steer a terminal.
std::string printable(std::string text);

}  // namespace frameloom::cli
