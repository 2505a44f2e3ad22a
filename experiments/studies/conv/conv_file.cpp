#include "experiments/studies/conv/conv_file.h"

#include <array>

#include "assay/tuning/layer_sizes.h"
#include "experiments/studies/conv/conv_finding.h"
#include "experiments/studies/json_fields.h"

namespace assay {
namespace {

constexpr int kMostSavedThreads = 1 << 16;

// Each is written as a list of depth, height and width.
constexpr auto kAxisFields = std::to_array<std::pair<const char*, int64_t WindowAxis::*>>(
    {{"input", &WindowAxis::input},
     {"output", &WindowAxis::output},
     {"kernel", &WindowAxis::kernel},
     {"stride", &WindowAxis::stride},
     {"dilation", &WindowAxis::dilation},
     {"pad_begin", &WindowAxis::pad_begin},
     {"pad_end", &WindowAxis::pad_end}});

Json algorithm_json(ConvolutionAlgorithm algorithm) {
  return kConvolutionAlgorithmNames.name(algorithm);
}

ConvolutionAlgorithm read_conv_algorithm(const Json& field) {
  const auto algorithm = kConvolutionAlgorithmNames.parse(field.get<std::string>());
  require_intact(algorithm != ConvolutionAlgorithm::Auto, "an algorithm is \"auto\"");
  return algorithm;
}

Json tile_json(TileSize tile) {
  return tile == TileSize{} ? Json() : Json::array({tile.height, tile.width});
}

TileSize read_tile(const Json& field) {
  return field.is_null() ? TileSize{} : TileSize{field.at(0), field.at(1)};
}

Json hints_json(const ConvolutionPerformanceHints& hints) {
  return {{"small_kernel_algorithm", algorithm_json(hints.small_kernel_algorithm)},
          {"large_kernel_algorithm", algorithm_json(hints.large_kernel_algorithm)},
          {"fft_threshold", hints.fft_threshold},
          {"winograd_threshold", hints.winograd_threshold},
          {"tile_size", tile_json(hints.tile_size)},
          {"memory_bandwidth", hints.memory_bandwidth},
          {"compute_throughput", hints.compute_throughput}};
}

ConvolutionPerformanceHints read_hints(const Json& json) {
  const ConvolutionPerformanceHints hints{read_conv_algorithm(json.at("small_kernel_algorithm")),
                                          read_conv_algorithm(json.at("large_kernel_algorithm")),
                                          json.at("fft_threshold"),
                                          json.at("winograd_threshold"),
                                          read_tile(json.at("tile_size")),
                                          json.at("memory_bandwidth"),
                                          json.at("compute_throughput")};
  located_at("the result is damaged", [&] { hints.validate(); });
  return hints;
}

Json geometry_json(const ConvolutionGeometry& geometry) {
  Json json{{"batch", geometry.batch},
            {"in_channels", geometry.in_channels},
            {"out_channels", geometry.out_channels},
            {"groups", geometry.groups},
            {"transposed", geometry.transposed}};
  for (const auto& [name, field] : kAxisFields) {
    json[name] = {geometry.depth.*field, geometry.window.height.*field,
                  geometry.window.width.*field};
  }
  return json;
}

ConvolutionGeometry read_geometry(const Json& json) {
  ConvolutionGeometry geometry{json.at("batch"), json.at("in_channels"), json.at("out_channels"),
                               json.at("groups")};
  geometry.transposed = json.at("transposed");
  for (const auto& [name, field] : kAxisFields) {
    geometry.depth.*field = json.at(name).at(0);
    geometry.window.height.*field = json.at(name).at(1);
    geometry.window.width.*field = json.at(name).at(2);
  }
  located_at("the result is damaged", [&] { require_tunable(geometry); });
  return geometry;
}

Json trial_json(const ConvResult& result, const ConvLayer& layer, const MethodTrial& trial) {
  return {{"algorithm", algorithm_json(trial.method.algorithm)},
          {"tile", tile_json(trial.method.tile)},
          {"time_ms", trial.time.median_ms},
          {"noise_ms", trial.time.noise_ms},
          {"predicted_ms", layer.predicted_ms_of(trial)},
          {"gflops", layer.gflops(trial)},
          {"roofline_share", result.roofline_share(layer, trial)},
          {"scratch_bytes", trial.scratch_bytes},
          {"weight_bytes", trial.weight_bytes},
          {"error", trial.error},
          {"rejected", trial.rejected}};
}

void read_trial(const Json& json, ConvLayer& layer) {
  layer.tuning.trials.push_back(
      {{read_conv_algorithm(json.at("algorithm")), read_tile(json.at("tile"))},
       {json.at("time_ms"), json.at("noise_ms")},
       read_number(json.at("error")),
       json.at("rejected"),
       json.at("scratch_bytes"),
       json.at("weight_bytes")});
  require_intact(layer.tuning.trials.back().time.median_ms > 0, "a time is not positive");
  layer.predicted_ms.push_back(read_number(json.at("predicted_ms")));
}

Json candidates_json(const ConvResult& result, const ConvLayer& layer) {
  Json candidates = Json::array();
  for (const ConvolutionAlgorithm algorithm : convolution_algorithms()) {
    const MethodTrial* best = layer.tuning.best(algorithm);
    if (best == nullptr) continue;
    Json& others = candidates.emplace_back(trial_json(result, layer, *best))["other_tiles"];
    others = Json::array();
    for (const MethodTrial& trial : layer.tuning.trials) {
      if (trial.method.algorithm != algorithm || &trial == best) continue;
      others.push_back(trial_json(result, layer, trial));
    }
  }
  return candidates;
}

Json conv_layer_json(const ConvResult& result, const ConvLayer& layer) {
  Json json{{"name", layer.name},
            {"id", value_or_null(layer.id)},
            {"description", describe_layer(layer.geometry)},
            {"chosen", algorithm_json(layer.chosen()->method.algorithm)}};
  Json tiles{{"chosen", tile_json(layer.chosen()->method.tile)}};
  Json regrets;
  for (const auto& [chooser, pick] : layer.picks) {
    const std::string name(kConvChooserNames.name(chooser));
    json[name] = algorithm_json(pick.method.algorithm);
    tiles[name] = tile_json(pick.method.tile);
    regrets[name] = layer.regret(chooser);
  }
  json["tile"] = tiles;
  json["regret"] = regrets;
  json["candidates"] = candidates_json(result, layer);
  json["not_applicable"] = Json::array();
  for (const auto& [algorithm, reason] : layer.obstacles) {
    json["not_applicable"].push_back(
        {{"algorithm", algorithm_json(algorithm)}, {"reason", reason}});
  }
  json["macs"] = layer.geometry.macs();
  json["intensity"] = result.intensity(layer);
  json["recorded"] = layer.recorded;
  json["evicted_bytes"] = layer.tuning.evicted_bytes;
  json["geometry"] = geometry_json(layer.geometry);
  return json;
}

ConvLayer read_conv_layer(const Json& json) {
  ConvLayer layer{json.at("name"), read_geometry(json.at("geometry")),
                  read_optional<NodeId>(json.at("id"))};
  layer.recorded = json.at("recorded");
  layer.tuning.evicted_bytes = json.at("evicted_bytes");
  for (const Json& candidate : json.at("candidates")) {
    read_trial(candidate, layer);
    for (const Json& other : candidate.at("other_tiles")) read_trial(other, layer);
  }
  for (const Json& absent : json.at("not_applicable")) {
    layer.obstacles[read_conv_algorithm(absent.at("algorithm"))] = absent.at("reason");
  }
  for (const auto& [chooser, view] : kConvChooserNames.entries) {
    const std::string name(view);
    const MethodTrial* trial = layer.tuning.find(
        {read_conv_algorithm(json.at(name)), read_tile(json.at("tile").at(name))});
    require_intact(trial != nullptr, "a pick is not among its layer's candidates");
    layer.picks[chooser] = {trial->method, trial->time.median_ms};
  }
  return layer;
}

Json conv_layers_json(const ConvResult& result, const std::vector<ConvLayer>& layers) {
  Json json = Json::array();
  for (const ConvLayer& layer : layers) json.push_back(conv_layer_json(result, layer));
  return json;
}

std::vector<ConvLayer> read_conv_layer_array(const Json& json) {
  require_intact(json.is_array() && !json.empty(), "it has no layers");
  std::vector<ConvLayer> layers(json.size());
  std::ranges::transform(json, layers.begin(), read_conv_layer);
  return layers;
}

WinnerMap read_winner_map(const Json& json) {
  WinnerMap map{kWinnerMapKindNames.parse(json.at("kind").get<std::string>()),
                json.at("kernel_sides").get<std::vector<int64_t>>(),
                json.at("channels").get<std::vector<int64_t>>(), json.at("image_side"),
                read_conv_layer_array(json.at("cells"))};
  require_intact(map.cells.size() == map.kernel_sides.size() * map.channels.size(),
                 "the map's cells do not match its axes");
  return map;
}

}  // namespace

Json to_json(const ConvResult& result) {
  Json json = result_header("conv", result.provenance);
  json["precision"] = kSchemeNames.name(result.scheme);
  json["hints"] = hints_json(*result.hints);
  json["hints_recorded"] = result.hints_recorded;
  json["total_ms"]["chosen"] = result.total_ms();
  for (const auto& [chooser, name] : kConvChooserNames.entries) {
    const ConvStanding standing = result.standing(chooser);
    json["total_ms"][std::string(name)] = standing.total_ms;
    json["regret"][std::string(name)] = standing.regret;
  }
  json["finding"] = conv_finding(result);
  json["notes"] = result.notes;
  json["layers"] = conv_layers_json(result, result.layers);
  if (const auto& map = result.map) {
    json["map"] = {{"kind", kWinnerMapKindNames.name(map->kind)},
                   {"kernel_sides", map->kernel_sides},
                   {"channels", map->channels},
                   {"image_side", map->image_side},
                   {"cells", conv_layers_json(result, map->cells)}};
  }
  return json;
}

ConvResult conv_result_from_json(const Json& json) {
  ConvResult result{.provenance = read_result_header(json, "conv"), .finished = true};
  require_intact(result.provenance.threads >= 1 && result.provenance.threads <= kMostSavedThreads,
                 "its number of threads is impossible");
  read_result_fields([&] {
    result.scheme = kKernelSchemes.parse(json.at("precision").get<std::string>());
    result.hints = read_hints(json.at("hints"));
    result.hints_recorded = json.at("hints_recorded");
    json.at("notes").get_to(result.notes);
    result.layers = read_conv_layer_array(json.at("layers"));
    if (json.contains("map")) result.map = read_winner_map(json["map"]);
  });
  return result;
}

ConvResult load_conv_result(const std::filesystem::path& path) {
  const Json json = load_result(path);
  return located_at(path.string(), [&] { return conv_result_from_json(json); });
}

}  // namespace assay
