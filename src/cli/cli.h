#pragma once

#include <functional>
#include <string>
#include <vector>

namespace frameloom::cli {

/// The vector of a text, from the model with this name and recipe.
using TextEmbedder = std::function<std::vector<float>(
    const std::string& model, const std::string& recipe, const std::string& text)>;

/// Runs the `frameloom` command on its arguments, less the program's name, and returns its exit
/// status: 1 for a failure of input or device, 2 for wrong usage.
int run(const std::vector<std::string>& arguments, const TextEmbedder& embed_text = {});

}  // namespace frameloom::cli
