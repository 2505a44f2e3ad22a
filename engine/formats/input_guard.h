#pragma once

#include <filesystem>

#include "assay/core/error.h"

// The one list of the files that a run has read. stream_file(), and so read_file(), adds to it, and
// write_file() replaces nothing that is on it, so a reader or a writer needs no code of its own.
// Since they are called from any depth and thread, the list belongs to the process.

namespace assay {

/// A file to write is also one that was read. It is no InputError, since callers take that to mean
/// that the file is broken, and go on without it.
class OutputIsInput : public Error {
 public:
  using Error::Error;
};

/// The list is kept while one of these lives, so a program makes one in main(). With none, the
/// functions below do nothing, and a library's user may read a file and then replace it.
class InputGuard {
 public:
  InputGuard();
  InputGuard(const InputGuard&) = delete;
  InputGuard& operator=(const InputGuard&) = delete;
  ~InputGuard();
};

/// Lists a file that is read by other means, such as a library or a child process. Throws
/// OutputIsInput if it has been announced.
void list_input(const std::filesystem::path& path);

/// Takes a file off the list, for a caller whose job is to update it.
void unlist_input(const std::filesystem::path& path);

/// Whether the path leads to a listed file, by any spelling or link.
bool is_listed_input(const std::filesystem::path& path);

/// Says that the run will end by writing this file, so that it stops as soon as it opens the same
/// one to read, and not once the work is done.
void announce_output(const std::filesystem::path& path);

/// Called just before a file is written. Throws OutputIsInput if it is listed. Otherwise it is no
/// longer announced, so that it can be read back.
void claim_output(const std::filesystem::path& path);

}  // namespace assay
