// The `assay` command: a subcommand for each of studies(), with a flag for each of its options.
#pragma once

#include <string>
#include <vector>

namespace assay {

/// Takes the arguments after the program's name, and returns the exit status. It throws nothing.
int run_command(std::vector<std::string> words);

/// The manual's tables of every study's options and result fields, in Markdown.
std::string reference_page();

}  // namespace assay
