#include "engine/skeleton/preprocessor_config.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "assay/skeleton/image_options.h"
#include "assay/skeleton/sequence_options.h"
#include "engine/formats/file.h"

namespace assay {
namespace {

using ConfigJson = nlohmann::json;

constexpr uintmax_t kMaxConfigBytes = uintmax_t{1} << 20;  // Real ones have a few hundred.
constexpr int64_t kConvNextStretchesFrom = 384;
constexpr double kConvNextCropPct = 0.875;
constexpr double kPoolFormerCropPct = 0.9;
constexpr double kLevitEnlargement = 256.0 / 224;
constexpr int64_t kDetrLongestEdge = 1333;

// What a class makes of "size".
enum class SizeRule {
  Square,        // A bare number is both sides.
  ShortestEdge,  // A bare number is the shorter side.
  Detr,          // The same, with "max_size" for the longer one.
  ConvNext,      // Resizes to size / crop_pct, and crops to size; or stretches, if that is large.
  PoolFormer,    // Resizes to size / crop_pct.
  Levit,         // Resizes to size * 256 / 224.
};

// A class of transformers, and what it does where its config is silent.
struct ProcessorClass {
  std::string_view name;
  SizeRule rule;
  Resample resample;
  bool crops = false;
  bool normalizes = true;
};

// It has no code to normalise, whatever its config says, and puts blue first.
constexpr std::string_view kMobileVit = "MobileViT";

constexpr auto kProcessorClasses = std::to_array<ProcessorClass>({
    {"Beit", SizeRule::Square, Resample::Bicubic},
    {"Bit", SizeRule::ShortestEdge, Resample::Bicubic, true},
    {"Blip", SizeRule::Square, Resample::Bicubic},
    {"ChineseCLIP", SizeRule::ShortestEdge, Resample::Bicubic, true},
    {"CLIP", SizeRule::ShortestEdge, Resample::Bicubic, true},
    {"ConditionalDetr", SizeRule::Detr, Resample::Bilinear},
    {"ConvNext", SizeRule::ConvNext, Resample::Bicubic},
    {"DeformableDetr", SizeRule::Detr, Resample::Bilinear},
    {"DeiT", SizeRule::Square, Resample::Bicubic, true},
    {"Detr", SizeRule::Detr, Resample::Bilinear},
    {"DINOv3ViT", SizeRule::Square, Resample::Bilinear},
    {"DPT", SizeRule::Square, Resample::Bicubic},
    {"Levit", SizeRule::Levit, Resample::Bicubic, true},
    {"MobileNetV1", SizeRule::ShortestEdge, Resample::Bilinear, true},
    {"MobileNetV2", SizeRule::ShortestEdge, Resample::Bilinear, true},
    {kMobileVit, SizeRule::ShortestEdge, Resample::Bicubic, true},
    {"PoolFormer", SizeRule::PoolFormer, Resample::Bicubic, true},
    {"Pvt", SizeRule::Square, Resample::Bicubic},
    {"RTDetr", SizeRule::ShortestEdge, Resample::Bilinear, false, false},
    {"Segformer", SizeRule::Square, Resample::Bilinear},
    {"Siglip", SizeRule::ShortestEdge, Resample::Bicubic},
    {"ViT", SizeRule::Square, Resample::Bilinear},
});

// The keys of a config, each checked as it is read. As in Python, null is the same as absent.
class ProcessorConfig {
 public:
  explicit ProcessorConfig(const std::string& text) {
    try {
      keys_ = ConfigJson::parse(text);
    } catch (const ConfigJson::exception& error) {
      const std::string_view message = error.what();  // It starts with a code in brackets.
      refuse("it is not JSON: {}", message.substr(message.find("] ") + 2));
    }
    if (!keys_.is_object()) refuse("it is not a JSON object");
  }

  const ConfigJson* find(const char* key) const {
    const auto found = keys_.find(key);
    return found == keys_.end() || found->is_null() ? nullptr : &*found;
  }

  const ConfigJson& at(const char* key) const {
    if (find(key) == nullptr) refuse("it has no \"{}\"", key);
    return *find(key);
  }

  bool is_on(const char* key, bool usual) const {
    if (find(key) == nullptr) return usual;
    if (!at(key).is_boolean()) refuse("\"{}\" must be true or false", key);
    return at(key).get<bool>();
  }

  double positive(const char* key, double usual) const {
    if (find(key) == nullptr) return usual;
    if (!at(key).is_number() || at(key) <= 0) refuse("\"{}\" must be a number above 0", key);
    return at(key).get<double>();
  }

  std::vector<float> numbers(const char* key) const {
    const ConfigJson& field = at(key);
    if (field.is_number()) return {field.get<float>()};
    if (!field.is_array() || field.empty() || !std::ranges::all_of(field, &ConfigJson::is_number)) {
      refuse("\"{}\" must be a number, or a list of them", key);
    }
    return field.get<std::vector<float>>();
  }

 private:
  ConfigJson keys_;
};

// The oldest configs name no class, and are ViT's, or are told apart by keys that only one has.
ProcessorClass unnamed_class(const ProcessorConfig& config) {
  const bool crops = config.find("crop_size") != nullptr;
  SizeRule rule = config.find("max_size") != nullptr ? SizeRule::Detr : SizeRule::Square;
  if (config.find("crop_pct") != nullptr) rule = crops ? SizeRule::PoolFormer : SizeRule::ConvNext;
  return {"", rule, config.find("crop_pct") != nullptr ? Resample::Bicubic : Resample::Bilinear,
          crops};
}

ProcessorClass class_of(const ProcessorConfig& config) {
  const ConfigJson* type = config.find("image_processor_type");
  if (type == nullptr) type = config.find("feature_extractor_type");
  if (type == nullptr) return unnamed_class(config);
  if (!type->is_string()) refuse("the processor's type must be a name");
  const auto name = type->get<std::string>();
  const std::string stem =
      name.substr(0, std::min(name.find("ImageProcessor"), name.find("FeatureExtractor")));
  const auto* known = std::ranges::find(kProcessorClasses, stem, &ProcessorClass::name);
  if (known == kProcessorClasses.end()) refuse("Assay does not know what \"{}\" does", name);
  return *known;
}

int64_t checked_side(double side, const char* key) {
  if (side < 1 || side > kMaxImageSide) {
    refuse("\"{}\" must give sides from 1 to {}", key, kMaxImageSide);
  }
  return static_cast<int64_t>(side);
}

int64_t side_in(const ConfigJson& field, const char* key) {
  return checked_side(field.is_number() ? field.get<double>() : 0, key);
}

// Takes a list of two, or a height and a width. A bare number is a square.
ImageSize sides_in(const ConfigJson& field, const char* key) {
  if (field.is_number()) return {side_in(field, key), side_in(field, key)};
  if (field.is_array() && field.size() == 2)
    return {side_in(field[0], key), side_in(field[1], key)};
  if (!field.contains("height") || !field.contains("width")) {
    refuse("\"{}\" is of a form that Assay does not follow", key);
  }
  return {side_in(field["height"], key), side_in(field["width"], key)};
}

// 0 if "size" has no such key.
int64_t edge_in(const ConfigJson& size, const char* name) {
  return size.contains(name) && !size[name].is_null() ? side_in(size[name], "size") : 0;
}

// "size" as the base class reads it.
ImageGeometry plain_resize(const ProcessorConfig& config, const ProcessorClass& type) {
  const ConfigJson& size = config.at("size");
  int64_t shortest = edge_in(size, "shortest_edge");
  int64_t longest = edge_in(size, "longest_edge");
  if (size.is_number() && type.rule != SizeRule::Square) {
    shortest = side_in(size, "size");
    if (type.rule == SizeRule::Detr) {
      longest = checked_side(config.positive("max_size", kDetrLongestEdge), "max_size");
    }
  } else if (size.is_number() && type.name.empty() && type.crops) {
    refuse(R"(it names no processor, so "size" could be both sides or the shorter one)");
  }
  if (shortest > 0) return {ImageFit::Crop, {shortest, shortest}, longest};
  return {ImageFit::Stretch, sides_in(size, "size")};
}

ImageGeometry class_resize(const ProcessorConfig& config, const ProcessorClass& type) {
  ImageGeometry geometry = plain_resize(config, type);
  const ImageSize size = geometry.box;
  const auto enlarged_for_crop = [&](double usual) -> ImageSize {
    const double kept = config.positive("crop_pct", usual);
    return {checked_side(static_cast<double>(size.height) / kept, "crop_pct"),
            checked_side(static_cast<double>(size.width) / kept, "crop_pct")};
  };
  const bool keeps_aspect = geometry.fit == ImageFit::Crop;
  if (type.rule == SizeRule::ConvNext) {
    if (!keeps_aspect) refuse(R"("size" must have a "shortest_edge")");
    if (size.height >= kConvNextStretchesFrom) return {ImageFit::Stretch, size};
    return {.fit = ImageFit::Crop, .box = enlarged_for_crop(kConvNextCropPct), .canvas = size};
  }
  if (type.rule == SizeRule::PoolFormer) {
    return {size.height == size.width ? ImageFit::Crop : ImageFit::Stretch,
            enlarged_for_crop(kPoolFormerCropPct)};
  }
  if (type.rule == SizeRule::Levit && keeps_aspect) {
    const auto side = static_cast<int64_t>(kLevitEnlargement * static_cast<double>(size.height));
    geometry.box = {side, side};
  }
  return geometry;
}

Resample resample_of(const ProcessorConfig& config, const ProcessorClass& type) {
  // In the order of Pillow's codes.
  constexpr std::array kFilters{Resample::Nearest, Resample::Lanczos, Resample::Bilinear,
                                Resample::Bicubic};
  const ConfigJson* code = config.find("resample");
  if (code == nullptr) return type.resample;
  for (size_t place = 0; place < kFilters.size(); ++place) {
    if (*code == place) return kFilters[place];
  }
  refuse("\"resample\" must be from 0 to {}", kFilters.size() - 1);
}

void require_no_further_steps(const ProcessorConfig& config) {
  const auto refuse_if = [](bool is_set, const char* key) {
    if (is_set) refuse("Assay does not follow \"{}\"", key);
  };
  refuse_if(config.is_on("keep_aspect_ratio", false), "keep_aspect_ratio");
  refuse_if(config.positive("ensure_multiple_of", 1) != 1, "ensure_multiple_of");
  // With neither of these, images are padded only to the largest in their batch.
  for (const char* key : {"pad_size", "size_divisor"}) {
    refuse_if(config.find(key) != nullptr && config.is_on("do_pad", true), key);
  }
}

template <class Read>
auto read_config_part(const std::filesystem::path& path, const char* flags, const Read& read) {
  const std::string text =
      read_file(path, {kMaxConfigBytes, "it is too large to be a preprocessor's config"});
  try {
    return read(ProcessorConfig(text));
  } catch (const InputError& error) {
    refuse("{}: {}; give {} in its place", path.string(), error.what(), flags);
  }
}

}  // namespace

std::filesystem::path find_preprocessor_config(const std::filesystem::path& model) {
  constexpr const char* kName = "preprocessor_config.json";
  if (model.empty()) return {};
  const std::filesystem::path folder = model.parent_path();
  std::error_code missing;
  if (exists(folder / kName, missing)) return folder / kName;
  const std::filesystem::path above = folder.parent_path() / kName;
  return folder.filename() == "onnx" && exists(above, missing) ? above : std::filesystem::path();
}

PixelValues read_preprocessor_values(const std::filesystem::path& path) {
  const auto read = [](const ProcessorConfig& config) {
    const ProcessorClass type = class_of(config);
    PixelValues values{UINT8_MAX};
    if (config.is_on("do_rescale", true)) {
      values.white *= config.positive("rescale_factor", 1.0 / UINT8_MAX);
    }
    if (type.name != kMobileVit && config.is_on("do_normalize", type.normalizes)) {
      values.mean = config.numbers("image_mean");
      values.std = config.numbers("image_std");
    }
    values.bgr = type.name == kMobileVit && config.is_on("do_flip_channel_order", true);
    return values;
  };
  return read_config_part(path, "--pixel-range, with any --mean and --std,", read);
}

ImageGeometry read_preprocessor_geometry(const std::filesystem::path& path) {
  const auto read = [](const ProcessorConfig& config) {
    const ProcessorClass type = class_of(config);
    require_no_further_steps(config);
    ImageGeometry geometry;
    if (config.is_on("do_resize", true)) {
      geometry = class_resize(config, type);
      geometry.resample = resample_of(config, type);
    }
    if (config.is_on("do_center_crop", type.crops)) {
      geometry.canvas = sides_in(config.at("crop_size"), "crop_size");
    }
    return geometry;
  };
  return read_config_part(path, "--fit", read);
}

SoundValues read_preprocessor_sound(const std::filesystem::path& path) {
  const auto read = [](const ProcessorConfig& config) {
    // HuBERT, WavLM and others share wav2vec 2.0's class, and the oldest configs name none.
    const ConfigJson* type = config.find("feature_extractor_type");
    const bool is_wav2vec = type == nullptr || *type == "Wav2Vec2FeatureExtractor";
    if (!is_wav2vec && *type != "EncodecFeatureExtractor") {
      refuse("Assay does not know what {} does", type->is_string() ? type->dump() : "its class");
    }
    const ConfigJson& rate = config.at("sampling_rate");
    if (!rate.is_number() || rate < kLeastSampleRate || rate > kMostSampleRate) {
      refuse("\"sampling_rate\" must be from {} to {}", kLeastSampleRate, kMostSampleRate);
    }
    return SoundValues{rate.get<int64_t>(), is_wav2vec && config.is_on("do_normalize", true)};
  };
  return read_config_part(path, "--sample-rate, with any --normalize,", read);
}

}  // namespace assay
