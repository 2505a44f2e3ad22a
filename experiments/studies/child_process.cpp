#include "experiments/studies/child_process.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <memory>
#include <optional>
#include <thread>

#include "assay/core/timing.h"

namespace assay {
namespace {

constexpr auto kChildPoll = std::chrono::milliseconds(10);
// How long a child that is asked to end may take to clean up.
constexpr double kGraceMs = 500;
constexpr int kSignalStatus = 128;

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
  constexpr const char* kBlanks = " \t\r\n";
  std::string last;
  std::array<char, 4096> buffer{};
  if (std::fseek(file, 0, SEEK_SET) != 0) return last;
  while (std::fgets(buffer.data(), buffer.size(), file) != nullptr) {
    const std::string_view line = buffer.data();
    const size_t first = line.find_first_not_of(kBlanks);
    if (first == std::string_view::npos) continue;
    last = line.substr(first, line.find_last_not_of(kBlanks) + 1 - first);
  }
  return last;
}

// It leads a process group of its own, so that all that it starts can be ended with it.
pid_t start_child(std::vector<std::string>& words, const std::array<NamelessFile, 3>& files) {
  std::vector<char*> arguments(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_adddup2(&streams, fileno(files[stream].get()), stream);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t child = 0;
  const int error =
      posix_spawn(&child, arguments[0], &streams, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&streams);
  if (error == 0) return child;
  throw Error(words[0] + " cannot be started: " + std::generic_category().message(error));
}

}  // namespace

ChildOutcome run_child(std::vector<std::string> words, std::string_view input,
                       const Monitor& monitor) {
  const std::array files{nameless_file(input), nameless_file(), nameless_file()};
  const pid_t child = start_child(words, files);
  int status = -1;
  std::optional<Stopwatch> stopping;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (!stopping && monitor.should_stop && monitor.should_stop()) stopping.emplace();
    if (stopping) kill(-child, stopping->elapsed_ms() < kGraceMs ? SIGTERM : SIGKILL);
    std::this_thread::sleep_for(kChildPoll);
  }
  if (stopping) {
    kill(-child, SIGKILL);  // Any that have outlived it.
    throw Cancelled();
  }
  return {WIFEXITED(status) ? WEXITSTATUS(status) : kSignalStatus + WTERMSIG(status),
          last_line_of(files[STDOUT_FILENO].get()), last_line_of(files[STDERR_FILENO].get())};
}

}  // namespace assay
