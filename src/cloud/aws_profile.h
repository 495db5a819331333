#pragma once

#include <string>

namespace frameloom::cloud {

/// Where the current profile of AWS's config file sends requests to S3. Either may be empty. Arrow
/// takes a profile's keys but not these, and so would sign for Amazon with another store's keys.
struct AwsProfile {
  static AwsProfile current();

  std::string endpoint;
  std::string region;
};

}  // namespace frameloom::cloud
