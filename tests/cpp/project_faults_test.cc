// A project as a C++ program uses it, with a crash or a full disk at each step of its changes.
#include <arrow/table.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>

#include "catalog/store/store.h"
#include "cli/street_scene.h"
#include "frameloom/frameloom.h"
#include "picture/encode.h"

namespace frameloom {
namespace {

namespace fs = std::filesystem;

std::atomic<int> steps_left = 0;

int fill_the_disk(const char*) { return steps_left-- <= 0 ? ENOSPC : 0; }
int die(const char*) { return steps_left-- <= 0 ? raise(SIGKILL) : 0; }

class ProjectFaults : public testing::TestWithParam<bool> {
 protected:
  ProjectFaults() {
    fs::create_directories(folder);
    for (const char* name : {"a.mp4", "b.mp4"})
      write_video(folder / name, 4, 2, [](int frame) { return cli::draw_street(1, frame); });
    std::ofstream(folder / "gt.txt") << "1,1,5,5,9,9,1,3,1\n2,1,5,5,9,9,1,3,1\n4,2,5,5,9,9,1,1,1\n";
    Project project = Project::create(folder / "start");
    project.add_media("d", {folder / "a.mp4"});
    project.import_annotations("d", folder / "gt.txt", {{.media = "a.mp4"}});
    project.update("d", "boxes", {{"score", Expression::literal(0.5)}});
  }
  ~ProjectFaults() override { fs::remove_all(folder); }

  /// Runs `change` on a copy of the project with a fault after 0, 1, 2... steps, until it gets
  /// through, and after each calls `check`. Returns the number of faults.
  int at_each_step(const std::function<void(Project&)>& change,
                   const std::function<void(Project&, bool finished)>& check) const {
    for (int steps = 0;; ++steps) {
      for (const char* name : {"copy", "pushed"}) fs::remove_all(folder / name);
      fs::copy(folder / "start", folder / "copy", fs::copy_options::recursive);
      const pid_t child = fork();
      if (child == 0) {
        steps_left = steps;
        catalog::before_disk_step = GetParam() ? die : fill_the_disk;
        try {
          Project project = Project::open(folder / "copy");
          change(project);
        } catch (const IoError& error) {
          _exit(std::string_view(error.what()).ends_with("No space left on device") ? 1 : 2);
        }
        _exit(0);
      }
      int status = 0;
      waitpid(child, &status, 0);
      EXPECT_TRUE(status == 0 ||
                  (GetParam() ? WTERMSIG(status) == SIGKILL : WEXITSTATUS(status) == 1));
      Project project = Project::open(folder / "copy");
      EXPECT_EQ(project.verify().problems, std::vector<std::string>()) << steps;
      check(project, status == 0);
      if (status == 0 || HasFailure()) return steps;
    }
  }

  static std::int64_t tracks(const Snapshot& snapshot, const char* label) {
    return snapshot.visual().where(column("tracks", "label") == label).count();
  }

  const fs::path folder = testing::TempDir() + "frameloom-project-" + std::to_string(getpid());
};

TEST_P(ProjectFaults, ACommitIsWholeOrAbsent) {
  const auto change = [&](Project& project) {
    Transaction both = project.transaction("more");
    both.add_media("d", {folder / "b.mp4"});
    both.import_annotations("d", folder / "gt.txt", {{.media = "b.mp4", .replace = true}});
    both.update("d", "tracks", {{"label", Expression::literal("van")}},
                column("tracks", "label") == "car");
    both.commit();
  };
  const int faults = at_each_step(change, [&](Project& project, bool finished) {
    const bool landed = project.log().size() == 5;
    EXPECT_TRUE(landed || !finished);
    EXPECT_EQ(tracks(project.latest(), "van"), landed ? 2 : 0);
    EXPECT_EQ(project.latest().table("d", "boxes")->num_rows(), landed ? 6 : 3);
    project.gc();
    change(project);
    EXPECT_EQ(project.latest().visual().count(), 2);
    EXPECT_EQ(project.verify().problems.size(), 0);
  });
  EXPECT_GT(faults, 30);
}

TEST_P(ProjectFaults, CollectionKeepsWhatIsKept) {
  const auto change = [](Project& project) {
    project.tag("v1", project.log()[1].hash);
    project.gc({.keep = 1, .grace_seconds = 0});
  };
  Project::open(folder / "start").update("d", "boxes", {{"score", Expression::literal(0.7)}});
  const int faults = at_each_step(change, [&](Project& project, bool) {
    for (const Revision& revision : project.log(3))
      EXPECT_TRUE(revision.expired || tracks(project.asof(revision.hash), "car") == 1);
    EXPECT_FALSE(project.log()[1].expired);
  });
  EXPECT_GT(faults, 12);
}

TEST_P(ProjectFaults, APushCanBeRepeated) {
  const auto change = [&](Project& project) { project.push(folder / "pushed"); };
  const int faults = at_each_step(change, [&](Project& project, bool) {
    change(project);
    const Project there = Project::open(folder / "pushed");
    EXPECT_EQ(there.latest().revision(), project.latest().revision());
    EXPECT_EQ(there.verify().problems.size(), 0);
  });
  EXPECT_GT(faults, 30);
}

TEST_P(ProjectFaults, ALayoutIsWholeOrAbsent) {
  const Layout layout{.kind = LayoutKind::kThumbnails, .short_side = 32};
  Project::open(folder / "start").add_media("d", {folder / "b.mp4"});
  const auto change = [&](Project& project) { project.materialize("d", layout); };
  const auto served = [](const Project& project) {
    const Query query =
        project.latest().visual().sample({.every = 1}).transform({.steps = {Resize{{16, 16}}}});
    return query.to_tensor({.batch = 4, .shuffle = true, .lossy = 0}).epoch().next()->stats;
  };
  const int faults = at_each_step(change, [&](Project& project, bool finished) {
    const bool landed = !project.latest().layouts().empty();
    EXPECT_TRUE(landed || !finished);
    EXPECT_EQ(served(project).layout_samples, landed ? 4 : 0);
    change(project);
    project.gc();
    EXPECT_EQ(served(project).layout_samples, 4);
    EXPECT_EQ(project.verify().problems.size(), 0);
  });
  EXPECT_GT(faults, 20);
}

INSTANTIATE_TEST_SUITE_P(, ProjectFaults, testing::Bool(),
                         [](const auto& kind) { return kind.param ? "Killed" : "DiskFull"; });

}  // namespace
}  // namespace frameloom
