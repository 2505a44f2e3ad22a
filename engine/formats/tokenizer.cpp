#include "engine/formats/tokenizer.h"

#include <nlohmann/json.hpp>

#include "engine/core/child_process.h"
#include "engine/formats/file.h"

namespace assay {

// resources/workers/tokenize_lines.py. It is built in, so that the library needs no file beside it.
std::string_view tokenizer_script();

namespace {

using TokenizerJson = nlohmann::json;

// Far more than any search could run.
constexpr SizeLimit kTextLimit{uintmax_t{16} << 20, "it is over 16 MiB: give a part of it"};
// The largest in use have about 35 MB.
constexpr SizeLimit kTokenizerLimit{uintmax_t{256} << 20, "it is too large to be a tokenizer"};
// For each reply. The first waits for the package and the vocabulary to load.
constexpr double kTokenizerPatienceS = 120;
// With -c, Python would import any json.py of the working folder.
constexpr std::string_view kIgnoreWorkingFolder =
    "import sys; sys.path = [*filter(len, sys.path)]\n";

[[noreturn]] void refuse_python(const std::string& python, std::string_view cause) {
  refuse(
      "text needs the tokenizers package: {}. Install it ({} -m pip install tokenizers, or name "
      "another Python in ASSAY_PYTHON)",
      cause, python);
}

TokenizedText read_replies(ChildProcess& child, const std::filesystem::path& text,
                           const TokenizerOptions& options, const Monitor& monitor) {
  TokenizedText read;
  for (Stopwatch since_reply;;) {
    const auto reply = TokenizerJson::parse(
        child.read_line({kTokenizerPatienceS, monitor, since_reply}), nullptr, false);
    if (reply.contains("fault")) {
      const auto error = reply.at("error").get<std::string>();
      if (reply["fault"] == "package") refuse_python(options.python, error);
      refuse("{}: {}", (reply["fault"] == "text" ? text : options.tokenizer).string(), error);
    }
    if (reply.contains("pad")) {
      read.pad_id = reply["pad"];
      read.most_tokens = reply.at("most_tokens");
      return read;
    }
    // Anything else was printed by Python's start-up.
    if (!reply.contains("ids")) continue;
    since_reply = {};
    TokenizedLine line{reply.at("line"), {reply["ids"], reply.at("types")}, reply.at("is_cut")};
    line.tokens.types.resize(line.tokens.ids.size());
    if (!line.tokens.ids.empty()) read.lines.push_back(std::move(line));
  }
}

}  // namespace

TokenizedText tokenize_lines(const std::filesystem::path& text, const TokenizerOptions& options,
                             const Monitor& monitor) {
  const std::string lines = read_file(text, kTextLimit);
  const std::string tokenizer = read_file(options.tokenizer, kTokenizerLimit);
  const TokenizerJson request{{"tokenizer_bytes", tokenizer.size()},
                              {"text_bytes", lines.size()},
                              {"most_tokens", options.most_tokens.value_or(0)},
                              {"usual_most_tokens", options.usual_most_tokens},
                              {"line_end", options.ends_lines ? "\n" : ""}};
  std::optional<ChildProcess> child;
  try {
    child.emplace(std::vector<std::string>{
        options.python, "-c", fmt::format("{}{}", kIgnoreWorkingFolder, tokenizer_script())});
  } catch (const Error& error) {
    refuse_python(options.python, error.what());
  }
  try {
    const Patience patience{kTokenizerPatienceS, monitor};
    child->write(request.dump() + '\n', patience);
    child->write(tokenizer, patience);
    child->write(lines, patience);
    TokenizedText read = read_replies(*child, text, options, monitor);
    read.hash = content_hash(lines);
    return read;
  } catch (const ChildFailed& failure) {
    refuse("{}: the tokenizer in {} {}", options.tokenizer.string(), options.python,
           failure.what());
  } catch (const TokenizerJson::exception& error) {
    refuse("{}: its settings make no sense: {}", options.tokenizer.string(), error.what());
  }
}

}  // namespace assay
