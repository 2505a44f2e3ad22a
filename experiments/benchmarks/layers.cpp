// Times every candidate algorithm of each listed layer in fp32 and int8.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>
#include <random>

#include "assay/core/aligned_buffer.h"
#include "assay/core/timing.h"
#include "assay/formats/csv.h"
#include "assay/formats/file.h"
#include "assay/kernels/convolution.h"

namespace assay {
namespace {

struct Settings {
  std::string file;
  std::string prefix;
  std::string isa{kIsaNames.name(best_isa())};
  int threads = 0;
  double layer_ms = 500;
};

struct NamedLayer {
  std::string name;
  ConvolutionGeometry geometry;
};

NamedLayer parse_layer(const CsvRow& header, const CsvRow& row) {
  const auto field = [&](std::string_view column) {
    const auto index =
        static_cast<size_t>(std::ranges::find(header.fields, column) - header.fields.begin());
    if (index >= std::min(header.fields.size(), row.fields.size())) refuse("no \"{}\"", column);
    return row.fields[index];
  };
  const auto number = [&](std::string_view column, int least = 1) {
    // Small enough that no product of two can overflow.
    constexpr int kLargest = 1 << 24;
    const std::optional<double> value = parse_csv_number(field(column));
    if (!value || *value < least || *value > kLargest || *value != std::floor(*value)) {
      refuse("\"{}\" must be a whole number from {} to {}", column, least, kLargest);
    }
    return static_cast<int64_t>(*value);
  };
  const auto axis = [&](std::string_view input, std::string_view kernel) {
    const int64_t pad = number("pad", 0);
    WindowAxis result{number(input), 1,  number(kernel), number("stride"), number("dilation"),
                      pad,           pad};
    if (result.span() > result.input + 2 * pad)
      refuse("the kernel is larger than the padded input");
    result.output = (result.input + 2 * pad - result.span()) / result.stride + 1;
    return result;
  };
  const int64_t groups = number("groups");
  if (number("c") % groups != 0 || number("k") % groups != 0) {
    refuse("the groups do not divide the channels");
  }
  return {field("name"),
          {number("n"), number("c"), number("k"), groups, {axis("h", "kh"), axis("w", "kw")}}};
}

std::vector<NamedLayer> read_layers(const std::string& file) {
  const std::string text = read_file(file);
  const std::vector<CsvRow> rows = located_at(file, [&] { return parse_csv(text); });
  std::vector<NamedLayer> layers;
  for (size_t i = 1; i < rows.size(); ++i) {
    layers.push_back(located_at(fmt::format("{}, line {}", file, rows[i].line),
                                [&] { return parse_layer(rows[0], rows[i]); }));
  }
  return layers;
}

Tensor uniform_tensor(const Shape& shape) {
  Tensor tensor(DType::Float32, shape);
  std::minstd_rand generator;
  std::uniform_real_distribution<float> uniform(-1, 1);
  for (float& value : tensor.values<float>()) value = uniform(generator);
  return tensor;
}

/// The median time of each candidate algorithm in fp32 and then in int8. They take turns, so that
/// noise hits them alike.
std::vector<double> time_candidates(const ConvolutionGeometry& geometry, const Target& target,
                                    double budget_ms) {
  const auto& [height, width] = geometry.window;
  const Tensor input =
      uniform_tensor({geometry.batch, height.input, width.input, geometry.in_channels});
  Tensor output(DType::Float32,
                {geometry.batch, height.output, width.output, geometry.out_channels});
  const Tensor weights = uniform_tensor(
      {geometry.out_channels, geometry.in_channels / geometry.groups, height.kernel, width.kernel});
  const auto packed = {pack_weights(weights, geometry.groups, Scheme::Fp32, target),
                       pack_weights(weights, geometry.groups, Scheme::Int8, target)};
  std::vector<Convolution> candidates;
  size_t scratch_bytes = 0;
  for (const ConvolutionAlgorithm algorithm : candidate_algorithms(geometry)) {
    const ConvolutionOptions options{algorithm, {.scale = 2.0F / 255, .zero_point = 128}};
    for (const auto& scheme_weights : packed) {
      candidates.emplace_back(geometry, scheme_weights, options, target);
      scratch_bytes = std::max(scratch_bytes, candidates.back().scratch_bytes());
    }
  }
  const AlignedBuffer scratch(scratch_bytes);
  constexpr size_t kMinRounds = 5;
  std::vector<std::vector<double>> runs_ms(candidates.size());
  const Stopwatch total;
  while (runs_ms[0].size() < kMinRounds || total.elapsed_ms() < budget_ms) {
    for (size_t i = 0; i < candidates.size(); ++i) {
      const Stopwatch watch;
      candidates[i].run(input.data<float>(), output.data<float>(), scratch.data());
      runs_ms[i].push_back(watch.elapsed_ms());
    }
  }
  std::vector<double> medians_ms(runs_ms.size());
  std::ranges::transform(runs_ms, medians_ms.begin(),
                         [](const auto& runs) { return Timing::of(runs).median_ms; });
  return medians_ms;
}

/// Geometric means over the layers that share a name up to its first underscore.
struct Family {
  int layers = 0;
  double log_gflops = 0;
  double log_speedup = 0;
};

void run_benchmark(const Settings& settings) {
  const Target target{.isa = kIsaNames.parse(settings.isa)};
  require_supported(target.isa);
  const std::vector<NamedLayer> layers = read_layers(settings.file);
  fmt::print("{}, path {}, threads {}\n\n", cpu_name(), kIsaNames.name(target.isa), target.threads);
  fmt::print("{:<28} {:<9} {:>9} {:>8} {:>9} {:>8} {:>9}\n", "layer", "algorithm", "fp32 ms",
             "GFLOP/s", "int8 ms", "GOP/s", "speed-up");
  std::map<std::pair<std::string, std::string_view>, Family> families;
  for (const auto& [name, geometry] : layers) {
    if (!name.starts_with(settings.prefix)) continue;
    const std::vector<double> times_ms =
        located_at(name, [&] { return time_candidates(geometry, target, settings.layer_ms); });
    const double mflop = 2e-6 * static_cast<double>(geometry.macs());
    const std::vector<ConvolutionAlgorithm> algorithms = candidate_algorithms(geometry);
    for (size_t i = 0; i < algorithms.size(); ++i) {
      const std::string_view algorithm = kConvolutionAlgorithmNames.name(algorithms[i]);
      const double fp32_ms = times_ms[2 * i];
      const double int8_ms = times_ms[2 * i + 1];
      fmt::print("{:<28} {:<9} {:>9.4f} {:>8.1f} {:>9.4f} {:>8.1f} {:>9.2f}\n", name, algorithm,
                 fp32_ms, mflop / fp32_ms, int8_ms, mflop / int8_ms, fp32_ms / int8_ms);
      Family& family = families[{name.substr(0, name.find('_')), algorithm}];
      ++family.layers;
      family.log_gflops += std::log(mflop / fp32_ms);
      family.log_speedup += std::log(fp32_ms / int8_ms);
    }
  }
  fmt::print("\n{:<28} {:<9} {:>9} {:>13} {:>14}\n", "geometric mean", "algorithm", "layers",
             "fp32 GFLOP/s", "int8 speed-up");
  for (const auto& [key, family] : families) {
    fmt::print("{:<28} {:<9} {:>9} {:>13.1f} {:>14.2f}\n", key.first, key.second, family.layers,
               std::exp(family.log_gflops / family.layers),
               std::exp(family.log_speedup / family.layers));
  }
}

int run_command(int argc, char** argv) {
  Settings settings;
  CLI::App app("Times each convolution algorithm in fp32 and int8.");
  app.add_option(
         "layers", settings.file,
         "A CSV with the columns name, n, c, h, w, k, kh, kw, stride, pad, dilation, groups")
      ->required();
  app.add_option("--threads", settings.threads, "Default: all cores")->check(CLI::Range(1, 1024));
  app.add_option("--isa", settings.isa, "The vector path: " + kIsaNames.list());
  app.add_option("--only", settings.prefix, "Time only the layers whose names start with this");
  app.add_option("--layer-ms", settings.layer_ms, "How long to spend timing each layer");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  with_threads(settings.threads, [&] { run_benchmark(settings); });
  return 0;
}

}  // namespace
}  // namespace assay

int main(int argc, char** argv) {
  try {
    return assay::run_command(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return dynamic_cast<const assay::InputError*>(&error) != nullptr ? 2 : 1;
  }
}
