#pragma once

#include "catalog/tables/media.h"
#include "frameloom/project_options.h"

namespace frameloom::formats {

/// Returns the files that it wrote, each of which appears whole or not at all.
std::vector<std::string> export_labels(const catalog::Media& media, const std::string& path,
                                       const ExportOptions& options);

/// What one export is to hold.
struct Export {
  /// All visible columns of a collection's rows in the chosen sources, by source and frame.
  catalog::Rows rows(const std::string& collection) const;
  /// The condition for the chosen source, if there is one.
  std::optional<Expression> sources() const;
  /// Writes a file, and the folders above it.
  void write(const std::string& path, std::string_view content);

  const catalog::Media& media;
  /// Empty, or the one collection that was asked for.
  std::string collection;
  std::optional<std::int32_t> source;
  std::string model;
  std::vector<std::string> written;
};

void write_coco(Export& job, const std::string& path);
void write_mot(Export& job, const std::string& path);

/// A width or height, without the noise of the subtraction that gave it.
std::string length_text(double length);

}  // namespace frameloom::formats
