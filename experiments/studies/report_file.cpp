#include "experiments/studies/report_file.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <memory>
#include <sstream>
#include <thread>

#include "assay/formats/file.h"

namespace assay {
namespace {

constexpr std::string_view kDrawingProgram = "assay-gui";
constexpr auto kDrawingPoll = std::chrono::milliseconds(20);
constexpr int kBadInputStatus = 2;

struct CloseStream {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using NamelessFile = std::unique_ptr<std::FILE, CloseStream>;

// It has no name, so not even a killed run leaves it behind.
NamelessFile nameless_file(std::string_view bytes = "") {
  NamelessFile file(std::tmpfile());
  if (!file || std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size() ||
      std::fseek(file.get(), 0, SEEK_SET) != 0) {
    throw Error("a temporary file cannot be written: " + std::generic_category().message(errno));
  }
  return file;
}

std::string last_line_of(std::FILE* file) {
  std::string last;
  std::array<char, 4096> line{};
  if (std::fseek(file, 0, SEEK_SET) != 0) return last;
  while (std::fgets(line.data(), line.size(), file) != nullptr) last = line.data();
  if (last.starts_with(kDrawingProgram)) last.erase(0, last.find(' ') + 1);
  return last.substr(0, last.find('\n'));
}

std::filesystem::path find_drawing_program(const std::filesystem::path& report) {
  std::error_code ignored;
  std::string folder = std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path();
  const char* search_path = std::getenv("PATH");  // NOLINT(concurrency-mt-unsafe): nothing sets it.
  std::istringstream others(search_path != nullptr ? search_path : "");
  do {
    std::filesystem::path program = std::filesystem::path(folder) / kDrawingProgram;
    if (program.is_absolute() && access(program.c_str(), X_OK) == 0) return program;
  } while (std::getline(others, folder, ':'));
  refuse("{}: {} draws this kind of report, and is not installed: ask for a .csv, or use --save",
         report.string(), kDrawingProgram);
}

pid_t start_drawing(const std::filesystem::path& report, std::FILE* result, std::FILE* messages) {
  std::array<std::string, 4> words{find_drawing_program(report), "--report", report, "/dev/stdin"};
  std::array<char*, 5> arguments{words[0].data(), words[1].data(), words[2].data(),
                                 words[3].data()};
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_adddup2(&streams, fileno(result), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&streams, fileno(messages), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&streams, fileno(messages), STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawn(&child, arguments[0], &streams, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&streams);
  if (error == 0) return child;
  throw Error(words[0] + " cannot be started: " + std::generic_category().message(error));
}

void draw_report(const std::filesystem::path& path, const Json& result, const Monitor& monitor) {
  monitor.report("Drawing the report", 1);
  const NamelessFile input = nameless_file(format_result(result));
  const NamelessFile messages = nameless_file();
  const pid_t child = start_drawing(path, input.get(), messages.get());
  int status = -1;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (monitor.should_stop && monitor.should_stop()) kill(child, SIGTERM);
    std::this_thread::sleep_for(kDrawingPoll);
  }
  if (status == 0) return;
  monitor.check();
  const std::string cause = last_line_of(messages.get());
  if (WIFEXITED(status) && WEXITSTATUS(status) == kBadInputStatus) throw InputError(cause);
  throw Error(fmt::format("{}: {} failed to draw it: {}", path.string(), kDrawingProgram, cause));
}

}  // namespace

void require_report_kind(const std::filesystem::path& path) {
  const std::string extension = extension_of(path);
  if (extension == ".csv") return;
  if (extension != ".html" && extension != ".pdf") {
    refuse("{}: a report's name must end in .html, .pdf or .csv", path.string());
  }
  find_drawing_program(path);
}

void write_report(const std::filesystem::path& path, const Json& result, const Table& table,
                  const Monitor& monitor) {
  require_report_kind(path);
  if (extension_of(path) == ".csv") return write_file(path, format_csv(table));
  draw_report(path, result, monitor);
}

}  // namespace assay
