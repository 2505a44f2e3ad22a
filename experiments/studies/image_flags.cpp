#include "experiments/studies/image_flags.h"

#include <fmt/format.h>

#include <charconv>

namespace assay {
namespace {

template <class Number>
std::vector<Number> numbers_in_word(std::string_view word, std::string_view separators,
                                    const char* form) {
  std::vector<Number> numbers;
  for (size_t start = 0; start <= word.size();) {
    const std::string_view part = word.substr(start, word.find_first_of(separators, start) - start);
    const auto [end, error] = std::from_chars(part.begin(), part.end(), numbers.emplace_back());
    if (error != std::errc() || end != part.end()) refuse("\"{}\" is not {}", word, form);
    start += part.size() + 1;
  }
  return numbers;
}

ImageSize image_size_in(std::string_view word) {
  constexpr const char* kForm = "a height and a width, such as 224x224";
  const std::vector<int64_t> sides = numbers_in_word<int64_t>(word, "xX,", kForm);
  if (sides.size() > 2) refuse("\"{}\" is not {}", word, kForm);
  return {sides.front(), sides.back()};
}

}  // namespace

void set_image_flag(ImageOptions& options, std::string_view flag, const std::string& word) {
  if (flag == "mean") options.mean = numbers_in_word<float>(word, ",", "a list of numbers");
  if (flag == "std") options.std = numbers_in_word<float>(word, ",", "a list of numbers");
  if (flag == "bgr") options.bgr = true;
  if (flag == "pixel-range") options.pixel_range = kPixelRangeNames.parse(word);
  if (flag == "fit") options.fit = kImageFitNames.parse(word);
  if (flag == "image-size") options.size = image_size_in(word);
  if (flag == "crop-pct") options.crop_pct = numbers_in_word<double>(word, "", "a number").front();
  if (flag == "pad-level") {
    options.pad_level = numbers_in_word<uint8_t>(word, "", "a level from 0 to 255").front();
  }
  if (flag == "resample") options.resample = kResampleNames.parse(word);
  if (flag == "preprocessor") options.preprocessor = word;
}

std::map<std::string, std::string> flags_of(const ImageOptions& options) {
  std::map<std::string, std::string> flags;
  if (!options.mean.empty()) flags["mean"] = fmt::format("{}", fmt::join(options.mean, ","));
  if (!options.std.empty()) flags["std"] = fmt::format("{}", fmt::join(options.std, ","));
  if (options.bgr) flags["bgr"] = "true";
  if (options.pixel_range) flags["pixel-range"] = kPixelRangeNames.name(*options.pixel_range);
  if (options.fit) flags["fit"] = kImageFitNames.name(*options.fit);
  if (options.size)
    flags["image-size"] = fmt::format("{}x{}", options.size->height, options.size->width);
  if (options.crop_pct) flags["crop-pct"] = fmt::format("{}", *options.crop_pct);
  if (options.pad_level) flags["pad-level"] = std::to_string(*options.pad_level);
  if (options.resample) flags["resample"] = kResampleNames.name(*options.resample);
  return flags;
}

}  // namespace assay
