// Times each listed layer beside oneDNN, in fp32 and int8.

#include <dlfcn.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>
#include <random>

#include "assay/core/aligned_buffer.h"
#include "assay/core/timing.h"
#include "assay/kernels/convolution.h"
#include "assay/tuning/layer_tuning.h"
#include "engine/core/thread_team.h"
#include "engine/tuning/layer_list.h"
#include "experiments/benchmarks/onednn/peer.h"

namespace assay {
namespace {

struct Settings {
  std::string file;
  std::string part;
  std::string isa{kIsaNames.name(best_isa())};
  int threads = 0;
  std::vector<std::string> peers;
  std::vector<std::string> schemes{std::string(name_of(kOriginalScheme)),
                                   std::string(name_of(kFixedRuleScheme))};
  int rounds = 15;
  bool lists_methods = false;
};

template <class Distribution>
Tensor drawn_tensor(const Shape& shape, Distribution distribution) {
  Tensor tensor(DType::Float32, shape);
  std::minstd_rand generator;
  for (float& value : tensor.values<float>()) value = distribution(generator);
  return tensor;
}

using Contender = std::function<void()>;

/// The median time of a burst of runs. The first are not counted: caches fill, and the threads of
/// whatever ran before stop spinning.
double burst_ms(const Contender& run) {
  const ThreadTeam team(
      available_threads());  // As in a skeleton. The peers have their own threads.
  const double warm_up_ms = available_threads() > 1 ? 10 : 1;
  constexpr double kTimedMs = 3;
  for (const Stopwatch warm_up; warm_up.elapsed_ms() < warm_up_ms;) run();
  std::vector<double> runs_ms;
  for (const Stopwatch timed; timed.elapsed_ms() < kTimedMs;) {
    const Stopwatch watch;
    run();
    runs_ms.push_back(watch.elapsed_ms());
  }
  return Timing::of(runs_ms).median_ms;
}

/// Each one's best burst. They take turns, so that noise hits them alike.
std::vector<double> race(const std::vector<Contender>& contenders, int rounds) {
  std::vector<double> best_ms(contenders.size(), INFINITY);
  for (int round = 0; round < rounds; ++round) {
    for (size_t i = 0; i < contenders.size(); ++i) {
      best_ms[i] = std::min(best_ms[i], burst_ms(contenders[i]));
    }
  }
  return best_ms;
}

/// One layer with its data, ready to run by any method.
class Trial {
 public:
  Trial(const ConvolutionGeometry& geometry, Scheme scheme, Target target)
      : geometry_(geometry),
        scheme_(scheme),
        target_(std::move(target)),
        input_(drawn_tensor({geometry.input_pixels(), geometry.in_channels},
                            std::uniform_real_distribution<float>())),
        // Bell-shaped, as trained ones are.
        weights_(drawn_tensor(geometry.weights_shape(), std::normal_distribution<float>(0, 0.25F))),
        output_(DType::Float32, {geometry.output_pixels(), geometry.out_channels}),
        integers_(quantized_bytes(input_.size())) {
    std::ranges::transform(input_.values<float>(), integers_.begin(),
                           [](float x) { return static_cast<uint8_t>(255 * x); });
  }

  Contender ours(const ConvolutionMethod& method) {
    ConvolutionOptions options{scheme_, method, {.scale = 1.0F / 255}};
    if (multiplies_integers(scheme_, 16))
      options.input_quantization = {1.0F / 32767, kInt16ZeroPoint};
    const bool reads_bytes =
        forms_regions(scheme_) && Convolution::supports_quantized_io(geometry_);
    if (reads_bytes) options.links = {true, ChannelQuantization{{0.1F, 128}}};
    const Convolution layer(geometry_, weights_, options, target_);
    const void* input = reads_bytes ? static_cast<const void*>(integers_.data()) : input_.raw();
    return [this, layer, input, scratch = std::make_shared<AlignedBuffer>(layer.scratch_bytes())] {
      layer.run(input, output_.data<float>(), scratch->data());
    };
  }

  /// Throws Error unless the peer's fp32 result is ours.
  Contender theirs(PeerMaker* make) {
    if (geometry_.transposed || geometry_.is_3d())
      refuse("the peers take only plain 1-D and 2-D layers");
    const std::shared_ptr<PeerLayer> layer(make({geometry_, forms_regions(scheme_), target_.threads,
                                                 input_.data<float>(), weights_.data<float>()}));
    if (!is_quantized(scheme_)) {
      std::vector<float> results(output_.size());
      layer->run();
      layer->read_output(results.data());
      double error = 0;
      double norm = 0;
      for (const float ours : output_.values<float>()) norm += ours * ours;
      for (size_t i = 0; i < results.size(); ++i) {
        error += std::pow(results[i] - output_.data<float>()[i], 2);
      }
      if (!(std::sqrt(error / norm) < 1e-4)) throw Error("the peer's result differs from Assay's");
    }
    return [layer] { layer->run(); };
  }

 private:
  ConvolutionGeometry geometry_;
  Scheme scheme_;
  Target target_;
  Tensor input_;
  Tensor weights_;
  Tensor output_;
  std::vector<uint8_t> integers_;  ///< In int8, both sides read and write bytes.
};

/// Screens the methods first, so that Assay is timed once, as each peer does.
ConvolutionMethod quickest_method(Trial& trial, const std::vector<ConvolutionMethod>& methods,
                                  const Settings& settings) {
  std::vector<Contender> contenders(methods.size());
  std::ranges::transform(methods, contenders.begin(),
                         [&](const auto& method) { return trial.ours(method); });
  const std::vector<double> times_ms = race(contenders, 2);
  for (size_t i = 0; settings.lists_methods && i < methods.size(); ++i) {
    fmt::print("  {:<26} {:<14} {:>8.3f}\n", "", describe_method(methods[i]), times_ms[i]);
  }
  return methods[std::ranges::min_element(times_ms) - times_ms.begin()];
}

/// Of a product that stays in each core's own caches.
double peak_gflops(const Target& target, int rounds) {
  const ConvolutionGeometry product{int64_t{192} * target.threads, 256, 128};
  Trial trial(product, kOriginalScheme, target);
  return 2e-6 * static_cast<double>(product.macs()) / race({trial.ours({})}, 4 * rounds)[0];
}

/// Prints the layer's row, and returns its speed-up over the quickest peer.
double compare(const ListedLayer& layer, Scheme scheme, const Target& target,
               const std::vector<PeerMaker*>& peers, double peak, const Settings& settings) {
  Trial trial(layer.geometry, scheme, target);
  const ConvolutionMethod method =
      quickest_method(trial, candidate_methods(layer.geometry, scheme), settings);
  std::vector<Contender> contenders{trial.ours(method)};
  contenders.front()();
  for (PeerMaker* peer : peers) contenders.push_back(trial.theirs(peer));
  const std::vector<double> times_ms = race(contenders, settings.rounds);
  const double gflops = 2e-6 * static_cast<double>(layer.geometry.macs()) / times_ms[0];
  fmt::print("{:<28} {:<14} {:>8.3f} {:>8.0f} {:>7.0f}%", layer.name, describe_method(method),
             times_ms[0], gflops, 100 * gflops / peak);
  double speedup = NAN;
  for (size_t i = 1; i < times_ms.size(); ++i) {
    fmt::print(" {:>9.3f}", times_ms[i]);
    speedup = std::fmin(speedup, times_ms[i] / times_ms[0]);
  }
  if (!peers.empty()) fmt::print(" {:>9.2f}", speedup);
  fmt::print("\n");
  return speedup;
}

PeerMaker* load_peer(const std::string& file) {
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* maker = library == nullptr ? nullptr : dlsym(library, "make_peer_layer");
  if (maker == nullptr) refuse("{}", dlerror());  // NOLINT(concurrency-mt-unsafe)
  fmt::print("peer: {}\n",
             reinterpret_cast<decltype(&peer_version)>(dlsym(library, "peer_version"))());
  return reinterpret_cast<PeerMaker*>(maker);
}

void run_benchmark(const Settings& settings) {
  const Target target{.isa = kIsaNames.parse(settings.isa)};
  require_supported(target.isa);
  const std::vector<ListedLayer> layers = read_layer_list(settings.file).layers;
  std::vector<PeerMaker*> peers(settings.peers.size());
  std::ranges::transform(settings.peers, peers.begin(), load_peer);
  const double peak = peak_gflops(target, settings.rounds);
  fmt::print("{}, path {}, threads {}, fp32 peak {:.0f} GFLOP/s\n", cpu_name(),
             kIsaNames.name(target.isa), target.threads, peak);
  for (const std::string& scheme : settings.schemes) {
    fmt::print("\n{:<28} {:<14} {:>8} {:>8} {:>8}{:>{}} {:>9}\n", scheme, "method", "ms", "GFLOP/s",
               "of peak", peers.empty() ? "" : "peer ms", 10 * peers.size(),
               peers.empty() ? "" : "speed-up");
    // A family is a name up to its first underscore.
    std::map<std::string, std::vector<double>> speedups;
    for (const ListedLayer& layer : layers) {
      if (layer.name.find(settings.part) == std::string::npos) continue;
      const double speedup = located_at(layer.name, [&] {
        return compare(layer, kKernelSchemes.parse(scheme), target, peers, peak, settings);
      });
      if (peers.empty()) continue;
      speedups[layer.name.substr(0, layer.name.find('_'))].push_back(speedup);
      speedups["all"].push_back(speedup);
    }
    for (const auto& [family, values] : speedups) {
      double logs = 0;
      for (const double value : values) logs += std::log(value);
      fmt::print("{:<8} {:>3} layers: geometric mean {:.2f}, least {:.2f}\n", family, values.size(),
                 std::exp(logs / static_cast<double>(values.size())), std::ranges::min(values));
    }
  }
}

int run_command(int argc, char** argv) {
  Settings settings;
  CLI::App app("Times convolution layers beside oneDNN, in fp32 and int8.");
  app.add_option(
         "layers", settings.file,
         "A CSV with the columns name, n, c, h, w, k, kh, kw, stride, pad, dilation, groups")
      ->required();
  app.add_option("--threads", settings.threads, "Default: all cores")->check(CLI::Range(1, 1024));
  app.add_option("--isa", settings.isa, "The vector path: " + kIsaNames.list());
  app.add_option("--only", settings.part, "Time only the layers whose names contain this");
  app.add_option("--peers", settings.peers, "Modules built from benchmarks/onednn")->delimiter(',');
  app.add_option("--schemes", settings.schemes, "Default: fp32,int8. Peers run int16 in fp32")
      ->delimiter(',');
  app.add_option("--rounds", settings.rounds, "Turns for each contender")
      ->check(CLI::Range(1, 1000));
  app.add_flag("--methods", settings.lists_methods, "List the time of each of Assay's methods");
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
