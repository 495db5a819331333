#include "cloud/aws_profile.h"

#include <fstream>
#include <map>

#include "base/environment.h"
#include "base/names.h"

namespace frameloom::cloud {
namespace {

using Section = std::map<std::string, std::string>;

/// Keys that are indented under an empty `s3 =` become "s3.KEY". inih has no such nesting, and cuts
/// off the long names that single sign-on gives to profiles.
std::map<std::string, Section> read_sections(const std::string& path) {
  std::map<std::string, Section> sections;
  std::ifstream file(path);
  std::string section, parent;
  std::size_t parent_indent = 0;
  for (std::string line; std::getline(file, line);) {
    const std::string_view text =
        trimmed(std::string_view(line).substr(0, line.find_first_of("#;")));
    if (text.starts_with('[') && text.ends_with(']')) {
      section = trimmed(text.substr(1, text.size() - 2));
      parent.clear();
    } else if (const std::size_t equals = text.find('='); equals != text.npos) {
      const std::string key = lowercase(trimmed(text.substr(0, equals)));
      const std::string_view value = trimmed(text.substr(equals + 1));
      const std::size_t indent = line.find_first_not_of(" \t");
      if (indent <= parent_indent) parent.clear();
      sections[section][parent + key] = value;
      if (value.empty() && parent.empty()) parent = key + ".", parent_indent = indent;
    }
  }
  return sections;
}

}  // namespace

AwsProfile AwsProfile::current() {
  const std::string path = environment({"AWS_CONFIG_FILE"});
  auto sections = read_sections(path.empty() ? environment({"HOME"}) + "/.aws/config" : path);
  std::string name = environment({"AWS_DEFAULT_PROFILE", "AWS_PROFILE"});
  if (name.empty()) name = "default";
  const bool bare = name == "default" && !sections.contains("profile default");
  Section& profile = sections[bare ? name : "profile " + name];
  const std::string& of_s3 = sections["services " + profile["services"]]["s3.endpoint_url"];
  return {of_s3.empty() ? profile["endpoint_url"] : of_s3, profile["region"]};
}

}  // namespace frameloom::cloud
