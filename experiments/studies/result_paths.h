#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "experiments/schema/fields.h"

// An experiment's files hold no absolute paths, so that they can be moved and shared. Their paths
// are made relative as they are stored, and are resolved as they are loaded.

namespace assay {

/// The relative path from a folder to a file or another folder. Empty if they are unrelated: that
/// is, if the path would go down from the root or through the user's home, and so spell out where
/// the user keeps things.
std::optional<std::filesystem::path> way_between(const std::filesystem::path& folder,
                                                 const std::filesystem::path& target);

/// An absolute path as a command that is run in `folder`, or with none in the current one, would
/// name it. A relative path stays as it is.
std::filesystem::path path_seen_from(const std::filesystem::path& folder,
                                     const std::filesystem::path& path);

/// The folder's absolute path and "/./". What follows opens from anywhere, and the prefix can be
/// cut from any text that quotes it: no node's name, such as "/data/Conv", starts like that.
std::string marked_prefix(const std::filesystem::path& folder);

std::string without_prefixes(std::string text, std::span<const std::string> prefixes);

/// What the paths of a trial's inputs, and of its outputs, start with.
std::array<std::string, 2> trial_prefixes(const std::filesystem::path& experiment_folder,
                                          const std::filesystem::path& result);

/// For a trial's process, before it saves `result` as `file`. It was given absolute paths, since
/// it runs in the user's current folder; this makes them those of the experiment file again.
void make_trial_movable(Json& result, const std::filesystem::path& experiment_folder,
                        const std::filesystem::path& file);

/// Records that the relative paths of a result's inputs start from `inputs_folder`, as the way
/// there from `result_folder`, if there is one.
void record_inputs_folder(Json& result, const std::filesystem::path& result_folder,
                          const std::filesystem::path& inputs_folder);

/// Makes the inputs' paths of such a result, which was read from `file`, open from anywhere.
void resolve_inputs(Json& result, const std::filesystem::path& file);

/// Whether it is a comparison, which names the file of each of its trials.
bool names_trial_files(const Json& result);

/// Makes those relative to the `file` that the comparison is about to be stored in.
void relate_trial_files(Json& comparison, const std::filesystem::path& file);

/// The reverse.
void resolve_trial_files(Json& comparison, const std::filesystem::path& file);

}  // namespace assay
