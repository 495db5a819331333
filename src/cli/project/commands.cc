#include "cli/project/commands.h"

#include <fmt/format.h>

#include "catalog/history/time_text.h"
#include "cli/print.h"
#include "frameloom/frameloom.h"
#include "query/counted.h"

namespace frameloom::cli {
namespace {

constexpr int kShortHash = 12;

std::string summary(const Change& change) {
  return printable(
      fmt::format("{} {} in {}.{}", change.action, change.rows, change.dataset, change.collection));
}

/// A number, true or false where the text is one.
Value value_of(const std::string& text) {
  const Json value = Json::parse(text, nullptr, false);
  if (value.is_number_integer()) return value.get<std::int64_t>();
  if (value.is_number()) return value.get<double>();
  return value.is_boolean() ? Value(value.get<bool>()) : Value(text);
}

void add_init(CLI::App& app) {
  add_command<ProjectArguments>(app, "init", "Make a project", [](const ProjectArguments& given) {
    const Project project = Project::create(given.project);
    print_report(dump({{"project", project.location()}, {"revision", project.latest().revision()}}),
                 given.json);
  });
}

void add_add(CLI::App& app) {
  struct Arguments : ProjectArguments {
    std::string dataset, camera, message, on_error = "raise";
    std::vector<std::string> sources, columns;
    MediaOptions options;
    bool lerobot = false;
  };
  auto [command, to] =
      add_command<Arguments>(app, "add", "Add videos or images to a dataset", [](Arguments& given) {
        if (!given.camera.empty()) given.columns.push_back("camera=" + given.camera);
        for (const std::string& column : given.columns) {
          const std::size_t equals = column.find('=');
          if (equals == column.npos) throw std::invalid_argument("--set takes NAME=VALUE");
          given.options.columns[column.substr(0, equals)] = value_of(column.substr(equals + 1));
        }
        given.options.on_error = parse_on_error(given.on_error);
        Transaction change = Project::open(given.project).transaction(given.message);
        if (given.lerobot) {
          if (given.sources.size() > 1 || !given.columns.empty() || given.options.sequence)
            throw std::invalid_argument("--lerobot takes one folder, and no columns or --sequence");
          change.add_lerobot(given.dataset, given.sources.front());
        } else {
          change.add_media(given.dataset, given.sources, given.options);
        }
        print_commit(change.commit(), given.json);
      });
  command.add_option("dataset", to.dataset, "It is made if it is new")->required();
  command.add_option("sources", to.sources, "Files, folders, globs or URLs")->required();
  command.add_flag("--sequence", to.options.sequence,
                   "Take each folder of numbered images as one video");
  command.add_option("--fps", to.options.fps, "The rate of such videos");
  command.add_flag("--lerobot", to.lerobot, "Take a LeRobot v3 dataset, with its steps and tasks");
  command.add_option("--camera", to.camera, "The camera of these sources");
  command.add_option("--set", to.columns, "NAME=VALUE: a column of your own for them")
      ->allow_extra_args(false);
  command.add_option("--on-error", to.on_error, "For files that cannot be read: raise or skip");
  command.add_option("-m,--message", to.message, "For the log");
}

void add_import(CLI::App& app) {
  struct Arguments : ProjectArguments {
    std::string dataset, message, every, on_missing = "raise";
    std::vector<std::string> files;
    ImportOptions options;
  };
  auto [command, to] = add_command<Arguments>(
      app, "import", "Add labels, captions or embeddings from files", [](Arguments& given) {
        given.options.on_missing = parse_on_missing(given.on_missing);
        if (!given.every.empty()) given.options.every = parse_duration(given.every);
        Transaction change = Project::open(given.project).transaction(given.message);
        for (const std::string& file : given.files)
          change.import_annotations(given.dataset, file, given.options);
        print_commit(change.commit(), given.json);
      });
  command.add_option("dataset", to.dataset, "The dataset that has their media")->required();
  command
      .add_option("files", to.files,
                  "Files, or folders of MOT or YOLO; together they are one revision")
      ->required();
  command.add_option(
      "--format", to.options.format,
      "coco, coco-vid, tao, youtube-vis, mot, yolo, cvat, srt, vtt, csv, jsonl, parquet or npy");
  command.add_option("--media", to.options.media,
                     "The source that they are of, or the folder of their sources");
  command.add_option("--collection", to.options.collection, "Where a table goes");
  command.add_option("--space", to.options.space, "pixels, stored, normalized, stated or HxW");
  command.add_option("--model", to.options.model,
                     "The model whose predictions or embeddings they are");
  command.add_option("--model-version", to.options.version, "That model's version");
  command
      .add_option("--names", to.options.names, "The classes of MOT or YOLO, with commas between")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_option("--first-frame", to.options.first_frame,
                     "The frame_id of a first frame in COCO-VID");
  command.add_option("--every", to.every, "The time between the rows of a .npy file");
  command.add_option("--on-missing", to.on_missing,
                     "For rows of absent media or frames: raise or skip");
  command.add_flag("--replace", to.options.replace, "First delete what their sources have");
  command.add_option("-m,--message", to.message, "For the log");
}

void add_embed(CLI::App& app, const ModelLoader& load_model) {
  struct Arguments : ProjectArguments {
    std::string dataset, model, every = "1s", device = "cpu";
    EmbedOptions options;
    bool index = false;
  };
  auto [command, to] = add_command<Arguments>(
      app, "embed", "Embed a dataset's frames or captions, for search",
      [load_model](Arguments& given) {
        if (!load_model)
          throw std::invalid_argument("embed needs the command of the Python package");
        given.options.every = parse_duration(given.every);
        Project project = Project::open(given.project);
        const Model model = load_model(given.model, "", given.device);
        const Commit embedded = project.embed(given.dataset, model, given.options);
        print_commit(given.index ? project.build_index(given.dataset, model.name) : embedded,
                     given.json);
      });
  command.add_option("dataset", to.dataset, "The dataset")->required();
  command.add_option("--model", to.model, "A Hugging Face name or folder; by default SigLIP");
  command.add_option("--every", to.every, "The time between frames")->capture_default_str();
  command.add_flag("--captions", to.options.captions, "Embed captions instead of frames");
  command.add_option("--batch", to.options.batch, "Inputs at a time")->capture_default_str();
  command.add_option("--device", to.device, "cpu, cuda or cuda:N");
  command.add_flag("--index", to.index, "Then build the index for approximate search");
}

void add_export(CLI::App& app) {
  struct Arguments : ProjectArguments {
    std::string dataset, path, revision;
    ExportOptions options;
  };
  auto [command, to] = add_command<Arguments>(
      app, "export", "Write a dataset as COCO, MOT or Parquet", [](const Arguments& given) {
        const Project project = Project::open(given.project);
        const auto files =
            (given.revision.empty() ? project.latest() : project.asof(given.revision))
                .export_annotations(given.dataset, given.path, given.options);
        given.json ? fmt::print("{}\n", dump({{"files", files}}))
                   : fmt::print("{}\n", fmt::join(files, "\n"));
      });
  command.add_option("dataset", to.dataset, "The dataset")->required();
  command.add_option("path", to.path, "A .json, .txt or .parquet file, or a folder")->required();
  command.add_option("--format", to.options.format, "coco, mot or parquet");
  command.add_option("--collection", to.options.collection, "Only this collection");
  command.add_option("--media", to.options.media, "Only this source");
  command.add_option("--model", to.options.model, "Only this model's outputs");
  command.add_option("--asof", to.revision, "A revision, tag or time");
}

void add_log(CLI::App& app) {
  struct Arguments : ProjectArguments {
    std::optional<std::int64_t> limit;
  };
  auto [command, to] = add_command<Arguments>(
      app, "log", "List the revisions, newest first", [](const Arguments& given) {
        std::vector<std::string> entries;
        for (const Revision& revision : Project::open(given.project).log(given.limit)) {
          if (given.json) {
            entries.push_back(to_json(revision));
            continue;
          }
          const std::string tags =
              revision.tags.empty() ? "" : fmt::format(" ({})", fmt::join(revision.tags, ", "));
          fmt::print("{:.{}}  {}  {}{}\n", revision.hash, kShortHash,
                     catalog::time_text(revision.time.time_since_epoch().count()),
                     printable(revision.message + tags), revision.expired ? " [expired]" : "");
          for (const Change& change : revision.changes)
            fmt::print("{:{}}{}\n", "", kShortHash + 2, summary(change));
        }
        if (given.json) fmt::print("[{}]\n", fmt::join(entries, ",\n"));
      });
  command.add_option("-n,--limit", to.limit, "Only this many");
}

void add_diff(CLI::App& app) {
  struct Arguments : ProjectArguments {
    std::string before, after;
  };
  auto [command, to] =
      add_command<Arguments>(app, "diff", "Compare two revisions", [](const Arguments& given) {
        std::vector<std::string> entries;
        for (const Difference& one : Project::open(given.project).diff(given.before, given.after)) {
          std::string line = fmt::format("{}.{}: {} added, {} removed, {} changed", one.dataset,
                                         one.collection, one.added, one.removed, one.changed);
          if (!one.added_columns.empty())
            line += fmt::format("; new columns {}", fmt::join(one.added_columns, ", "));
          if (!one.removed_columns.empty())
            line += fmt::format("; without columns {}", fmt::join(one.removed_columns, ", "));
          entries.push_back(given.json ? to_json(one) : printable(line) + "\n");
        }
        given.json ? fmt::print("[{}]\n", fmt::join(entries, ",\n"))
                   : fmt::print("{}", fmt::join(entries, ""));
      });
  command.add_option("before", to.before, "A revision, tag or time")->required();
  command.add_option("after", to.after, "Another; by default the latest");
}

void add_tag(CLI::App& app) {
  struct Arguments : ProjectArguments {
    std::string name, revision;
  };
  auto [command, to] =
      add_command<Arguments>(app, "tag", "Name a revision for good", [](const Arguments& given) {
        const std::string revision = Project::open(given.project).tag(given.name, given.revision);
        print_report(dump({{"tag", given.name}, {"revision", revision}}), given.json);
      });
  command.add_option("name", to.name, "The tag")->required();
  command.add_option("revision", to.revision, "By default the latest");
}

void add_relink(CLI::App& app) {
  struct Arguments : ProjectArguments {
    std::string from, to;
  };
  auto [command, to] = add_command<Arguments>(
      app, "relink", "Follow sources that have moved", [](const Arguments& given) {
        print_commit(Project::open(given.project).relink(given.from, given.to), given.json);
      });
  command.add_option("from", to.from, "The folder where they were")->required();
  command.add_option("to", to.to, "The folder where they are")->required();
}

void add_verify(CLI::App& app, int& status) {
  struct Arguments : ProjectArguments {
    bool files_only = false;
    std::vector<std::string> layout;
  };
  auto [command, to] = add_command<Arguments>(
      app, "verify", "Check a project's files and sources", [&status](const Arguments& given) {
        const Project project = Project::open(given.project);
        const Verification result =
            given.layout.empty() ? project.verify(!given.files_only)
                                 : project.latest().verify_layout(given.layout[0], given.layout[1]);
        status = result.problems.empty() ? 0 : 1;
        if (given.json) return fmt::print("{}\n", to_json(result));
        for (const std::string& problem : result.problems) fmt::print("{}\n", printable(problem));
        fmt::print("{}, {} and {} checked: {}\n", counted(result.revisions, "revision"),
                   counted(result.files, "file"), counted(result.sources, "source"),
                   counted(std::ssize(result.problems), "problem"));
      });
  command.add_flag("--no-sources", to.files_only, "Leave the media out");
  command.add_option("--layout", to.layout, "Only this layout")
      ->type_name("DATASET ID")
      ->expected(2);
}

void add_gc(CLI::App& app) {
  struct Arguments : ProjectArguments {
    GcOptions options;
    std::string grace;
    bool compact = false;
  };
  auto [command, to] = add_command<Arguments>(
      app, "gc", "Remove the files that no kept revision needs", [](Arguments& given) {
        if (!given.grace.empty()) given.options.grace_seconds = parse_duration(given.grace);
        Project project = Project::open(given.project);
        if (given.compact) project.compact();
        print_report(to_json(project.gc(given.options)), given.json);
      });
  command.add_option("--keep", to.options.keep,
                     "Expire all untagged revisions but this many of the latest");
  command.add_option("--grace", to.grace,
                     "How long the files of expired revisions stay; 24h by default");
  command.add_flag("--compact", to.compact, "First join small files");
}

void add_push(CLI::App& app) {
  struct Arguments : ProjectArguments {
    std::string target;
  };
  auto [command, to] = add_command<Arguments>(
      app, "push", "Copy a project to a bucket or folder", [](const Arguments& given) {
        print_report(to_json(Project::open(given.project).push(given.target)), given.json);
      });
  command.add_option("target", to.target, "An s3, gs or az URL, or a folder")->required();
}

}  // namespace

void print_commit(const Commit& commit, bool as_json) {
  if (as_json) return fmt::print("{}\n", to_json(commit));
  for (const Change& change : commit.changes) fmt::print("{}\n", summary(change));
  for (const LeftOut& some : commit.left_out) {
    fmt::print("left out {} of {}, since {}: {}\n", some.rows, some.collection, some.reason,
               printable(some.first));
  }
  fmt::print("{}revision {}\n", commit.changes.empty() ? "nothing changed; still at " : "",
             commit.revision);
}

void add_project_commands(CLI::App& app, const ModelLoader& load_model, int& status) {
  for (const auto add : {add_init, add_add, add_import, add_export, add_log, add_diff, add_tag})
    add(app);
  add_embed(app, load_model);
  add_query_command(app, load_model);
  add_materialize_command(app);
  add_verify(app, status);
  for (const auto add : {add_relink, add_gc, add_push}) add(app);
}

}  // namespace frameloom::cli
