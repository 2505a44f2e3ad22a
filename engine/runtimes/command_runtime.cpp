#include <charconv>
#include <cmath>
#include <cstdlib>

#include "assay/onnx/export.h"
#include "assay/runtimes/runtime.h"
#include "engine/core/child_process.h"

namespace assay {
namespace {

constexpr std::string_view kPathMark = "{}";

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

  std::string model() const { return path_ + "/finalist.onnx"; }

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

class CommandSession : public Session {
 public:
  CommandSession(std::string command, const OnnxFiles& files)
      : command_(std::move(command)), bytes_(files.bytes()) {
    write_onnx_files(files, folder_.model());
  }

  // The command chooses its own inputs.
  double time(std::span<const Tensor> /*inputs*/, const Monitor& monitor) override {
    return time_once(command_, folder_.model(), monitor);
  }
  std::vector<Tensor> run(std::span<const Tensor> /*inputs*/, const Monitor& /*monitor*/) override {
    throw Error("a timing command gives no outputs");
  }
  std::vector<KernelProfile> profile(const Monitor& /*monitor*/) override {
    throw Error("a timing command gives no profile");
  }
  int64_t bytes() const override { return bytes_; }

 private:
  std::string command_;
  int64_t bytes_;
  ScratchFolder folder_;
};

class CommandRuntime : public Runtime {
 public:
  CommandRuntime(std::string command, std::string runtime)
      : command_(std::move(command)), identity_{std::move(runtime), "", kCommandProvider, ""} {}

  const RuntimeIdentity& identity() const override { return identity_; }
  bool can_run() const override { return false; }
  std::unique_ptr<Session> prepare(const RuntimeModel& model, const Plan& plan,
                                   const SessionOptions& /*options*/,
                                   const Monitor& /*monitor*/) override {
    return std::make_unique<CommandSession>(command_, encode_onnx_files(model.file, plan));
  }

 private:
  std::string command_;
  RuntimeIdentity identity_;
};

}  // namespace

std::shared_ptr<Runtime> make_command_runtime(std::string command, std::string runtime) {
  if (command.find(kPathMark) == std::string::npos) {
    refuse("--measure-with: the command needs a {} where the model's path goes", kPathMark);
  }
  return std::make_shared<CommandRuntime>(std::move(command), std::move(runtime));
}

}  // namespace assay
