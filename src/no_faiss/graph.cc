// The approximate index of a build without FAISS.
#include "catalog/vectors/graph.h"

#include "frameloom/error.h"

namespace frameloom::catalog {
namespace {

[[noreturn]] void unavailable() {
  throw Error("Frameloom was built without FAISS 1.7.3 or 1.7.4, so its search is only exact");
}

}  // namespace

std::string build_graph(const Codes&) { unavailable(); }
std::shared_ptr<const Graph> load_graph(std::string_view, const std::string&) { unavailable(); }

}  // namespace frameloom::catalog
