#include "experiments/studies/precision/command_timer.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "assay/formats/file.h"
#include "assay/onnx/export.h"
#include "experiments/studies/child_process.h"
#include "experiments/studies/command_line.h"

namespace assay {
namespace {

constexpr std::string_view kPathMark = "{}";
// Enough for a median, and for noise to hit every plan alike.
constexpr int kTimerRounds = 3;

class ScratchFolder {
 public:
  ScratchFolder() : path_(std::filesystem::temp_directory_path() / "assay-XXXXXX") {
    if (mkdtemp(path_.data()) != nullptr) return;
    throw Error(path_ + " cannot be made: " + std::generic_category().message(errno));
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::string model(size_t index) const { return fmt::format("{}/finalist-{}.onnx", path_, index); }

 private:
  std::string path_;
};

// Quotes that the user put around the mark give way to the path's own.
std::string with_path(std::string command, const std::string& path) {
  const std::string word = shell_quoted(path);
  for (size_t at = 0; (at = command.find(kPathMark, at)) != std::string::npos; at += word.size()) {
    const bool is_quoted = at > 0 && (command[at - 1] == '"' || command[at - 1] == '\'') &&
                           command[at + kPathMark.size()] == command[at - 1];
    if (is_quoted) --at;
    command.replace(at, kPathMark.size() + (is_quoted ? 2 : 0), word);
  }
  return command;
}

double time_once(const std::string& command, const std::string& path, const Monitor& monitor) {
  const ChildOutcome child = run_child({"/bin/sh", "-c", with_path(command, path)}, "", monitor);
  if (child.status != 0) {
    refuse("--measure-with: the command ended with status {}{}{}", child.status,
           child.last_error_line.empty() ? "" : ": ", child.last_error_line);
  }
  const std::string& line = child.last_output_line;
  double ms = 0;
  const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), ms);
  const std::string_view unit(end);
  if (error != std::errc() || !std::isfinite(ms) || ms <= 0 ||
      !(unit.empty() || unit == "ms" || unit == " ms")) {
    refuse("--measure-with: the command's last line must be a time in milliseconds, and is \"{}\"",
           line);
  }
  return ms;
}

}  // namespace

void require_timer_command(const std::string& command) {
  if (command.find(kPathMark) != std::string::npos) return;
  refuse("--measure-with: the command needs a {} where the model's path goes", kPathMark);
}

std::vector<Timing> time_with_command(const std::string& command, const Graph& graph,
                                      std::span<const Plan> plans, const Monitor& monitor) {
  require_timer_command(command);
  const ScratchFolder folder;
  for (size_t index = 0; index < plans.size(); ++index) {
    monitor.report("Exporting the finalists", 0);
    write_file(folder.model(index), encode_onnx(graph, plans[index]));
  }
  std::vector<std::vector<double>> runs_ms(plans.size());
  const size_t runs = kTimerRounds * plans.size();
  for (size_t run = 0; run < runs; ++run) {
    monitor.report("Timing the finalists on your runtime",
                   static_cast<double>(run) / static_cast<double>(runs));
    const size_t index = run % plans.size();
    runs_ms[index].push_back(time_once(command, folder.model(index), monitor));
  }
  std::vector<Timing> timings(plans.size());
  std::ranges::transform(runs_ms, timings.begin(), Timing::of);
  return timings;
}

}  // namespace assay
