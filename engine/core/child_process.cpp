#include "engine/core/child_process.h"

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <csignal>
#include <thread>

namespace assay {
namespace {

constexpr auto kChildPoll = std::chrono::milliseconds(10);
// How long a child that is asked to end may take to clean up.
constexpr double kGraceMs = 500;
constexpr int kSignalStatus = 128;
constexpr size_t kMostLineBytes = size_t{256} << 20;

using NamelessFile = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

// It has no name, so not even a killed run leaves it behind.
NamelessFile nameless_file(std::string_view bytes = "") {
  NamelessFile file(std::tmpfile(), std::fclose);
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
pid_t start_child(std::vector<std::string>& words, const std::array<int, 3>& files) {
  std::vector<char*> arguments(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_adddup2(&streams, files[stream], stream);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, arguments[0], &streams, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&streams);
  if (error == 0) return child;
  throw Error(words[0] + " cannot be started: " + std::generic_category().message(error));
}

// It is left to be reaped, so that its group's number cannot go to another meanwhile.
bool has_ended(pid_t child) {
  siginfo_t ended{};
  return waitid(P_PID, child, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid != 0;
}

int shell_status(int status) {
  return WIFEXITED(status) ? WEXITSTATUS(status) : kSignalStatus + WTERMSIG(status);
}

}  // namespace

ChildOutcome run_child(std::vector<std::string> words, std::string_view input,
                       const Monitor& monitor) {
  const std::array files{nameless_file(input), nameless_file(), nameless_file()};
  const pid_t child =
      start_child(words, {fileno(files[0].get()), fileno(files[1].get()), fileno(files[2].get())});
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
  return {shell_status(status), last_line_of(files[STDOUT_FILENO].get()),
          last_line_of(files[STDERR_FILENO].get())};
}

// A socket and not two pipes, since only a socket can be written without the risk of SIGPIPE.
ChildProcess::ChildProcess(std::vector<std::string> words) : errors_(nameless_file()) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw Error(words[0] + " cannot be started: " + std::generic_category().message(errno));
  }
  socket_ = ends[0];
  try {
    child_ = start_child(words, {ends[1], ends[1], fileno(errors_.get())});
  } catch (const Error&) {
    for (const int end : ends) close(end);
    throw;
  }
  close(ends[1]);
}

ChildProcess::~ChildProcess() {
  close(socket_);
  finish();
}

// Gives it a moment to end by itself, as ssh needs in order to end what it runs.
int ChildProcess::finish() {
  if (!child_) return 0;
  for (const Stopwatch waited; !has_ended(*child_) && waited.elapsed_ms() < kGraceMs;)
    std::this_thread::sleep_for(kChildPoll);
  kill(-*child_, SIGKILL);
  int status = 0;
  while (waitpid(*child_, &status, 0) < 0 && errno == EINTR) {
  }
  child_.reset();
  return shell_status(status);
}

void ChildProcess::report_end() {
  const int status = finish();
  const std::string said = last_line_of(errors_.get());
  throw ChildFailed(fmt::format("{}{}{}",
                                status > kSignalStatus
                                    ? fmt::format("was ended by signal {}", status - kSignalStatus)
                                    : fmt::format("ended with status {}", status),
                                said.empty() ? "" : ": ", said));
}

void ChildProcess::wait_for(short events, const Patience& patience) {
  for (pollfd wanted{socket_, events, 0};;) {
    patience.monitor.check();
    if (patience.has_run_out())
      throw ChildFailed(fmt::format("gave no answer in {:.0f} s", patience.seconds));
    // Seldom, so as not to disturb what the child is timing.
    constexpr int kWakeMs = 50;
    if (poll(&wanted, 1, kWakeMs) > 0) return;
    // What it started may still hold the socket open.
    if (!child_ || (has_ended(*child_) && poll(&wanted, 1, 0) == 0)) report_end();
  }
}

void ChildProcess::write(std::string_view bytes, const Patience& patience) {
  while (!bytes.empty()) {
    wait_for(POLLOUT, patience);
    const ssize_t sent = send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) report_end();
    bytes.remove_prefix(std::max<ssize_t>(sent, 0));
  }
}

void ChildProcess::receive(const Patience& patience) {
  wait_for(POLLIN, patience);
  std::array<char, 1 << 16> buffer;
  const ssize_t count = recv(socket_, buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) report_end();
  received_.append(buffer.data(), std::max<ssize_t>(count, 0));
}

std::string ChildProcess::read(size_t size, const Patience& patience) {
  while (received_.size() < size) receive(patience);
  std::string bytes = received_.substr(0, size);
  received_.erase(0, size);
  return bytes;
}

std::string ChildProcess::read_line(const Patience& patience) {
  size_t searched = 0;
  while (received_.find('\n', searched) == std::string::npos) {
    searched = received_.size();
    if (searched > kMostLineBytes) throw ChildFailed("printed a line without end");
    receive(patience);
  }
  std::string line = read(received_.find('\n', searched) + 1, patience);
  line.pop_back();
  return line;
}

std::string shell_quoted(std::string_view word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("%+,-./:=@_").find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return quoted + '\'';
}

}  // namespace assay
