#pragma once

#include <arrow/filesystem/filesystem.h>

#include <memory>
#include <string>

#include "frameloom/error.h"
#include "io/remote/http_client.h"

namespace frameloom::cloud {

/// A URL, split where the store's own path begins.
struct Address {
  explicit Address(const std::string& url);

  std::string name;
  std::string scheme;
  /// The URL up to and including the slash after its bucket or container.
  std::string root;
  std::string bucket;
  std::string key;
  /// Only for Azure URLs that name it.
  std::string account;

  std::string path() const { return bucket + "/" + key; }
};

/// A file system for the address, set up from the environment.
std::shared_ptr<arrow::fs::FileSystem> store_for(const Address& address);
std::shared_ptr<arrow::fs::FileSystem> s3_store(const Address& address);
std::shared_ptr<arrow::fs::FileSystem> gcs_store(const Address& address);
std::shared_ptr<arrow::fs::FileSystem> azure_store(const Address& address);

/// S3 objects are read by our own client, which checks the version in every response and can be
/// interrupted. Arrow supplies the credentials.
std::shared_ptr<const Endpoint> s3_endpoint(const Address& address);

/// Throws IoError with the status's text, less anything that may be a credential.
void check(const arrow::Status& status, const std::string& name);

template <class T>
T value_of(arrow::Result<T> result, const std::string& name) {
  check(result.status(), name);
  return std::move(result).ValueUnsafe();
}

/// Calls `make` once in each process for each `settings`.
std::shared_ptr<void> shared_for(const std::string& settings,
                                 const std::function<std::shared_ptr<void>()>& make);

}  // namespace frameloom::cloud
