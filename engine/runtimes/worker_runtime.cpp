#include "assay/runtimes/worker_runtime.h"

#include <atomic>
#include <cstring>
#include <mutex>
#include <nlohmann/json.hpp>

#include "assay/onnx/export.h"
#include "engine/core/child_process.h"
#include "engine/core/transformed.h"

namespace assay {
namespace {

using Fields = nlohmann::json;

constexpr int kWorkerProtocol = 1;
// Long enough for a median on a small model, and short enough that noise hits all plans alike.
constexpr double kWorkerRepetitionMs = 12;
constexpr double kSlowestBytesPerSecond = 1e6;
constexpr size_t kMostReplyBytes = size_t{1} << 32;
// As a login script may print.
constexpr int kMostStrayLines = 200;

// In two parts, so that gigabytes need not be copied to be joined.
struct Payload {
  std::string_view first{};
  std::string_view rest{};
};

struct Reply {
  Fields fields;
  std::string payload;
};

// One run of the worker's program, from its greeting to its end.
class Worker {
 public:
  Worker(const WorkerOptions& options, const Monitor& monitor)
      : title_(runtime_title({options.runtime})), timeout_s_(options.timeout_s) {
    try {
      child_.emplace(options.command);
      identity_ = read_reply(ask({{"request", "hello"},
                                  {"protocol", kWorkerProtocol},
                                  {"runtime", options.runtime},
                                  {"provider", options.provider},
                                  {"threads", options.threads}},
                                 {}, 0, monitor),
                             [&](const Reply& reply) -> RuntimeIdentity {
                               return {options.runtime, reply.fields.at("version"),
                                       reply.fields.at("provider"), reply.fields.at("cpu")};
                             });
    } catch (const Cancelled&) {
      throw;
    } catch (const Error& error) {
      throw RuntimeMissing(error.what());
    }
  }

  const RuntimeIdentity& identity() const { return identity_; }
  bool is_running() const { return child_.has_value(); }

  Reply ask(Fields request, const Payload& payload, int64_t model_bytes, const Monitor& monitor) {
    const std::scoped_lock lock(mutex_);
    if (!child_) std::rethrow_exception(failure_);
    request["size"] = payload.first.size() + payload.rest.size();
    const double limit_s = timeout_s_ + static_cast<double>(model_bytes) / kSlowestBytesPerSecond;
    Reply reply;
    try {
      reply = exchange(request, payload, {limit_s, monitor});
    } catch (...) {
      // No later reply could be trusted to be the answer to its own request.
      failure_ = std::current_exception();
      child_.reset();
      throw;
    }
    if (reply.fields.contains("error"))
      throw PlanRefused(reply.fields["error"].is_string() ? reply.fields["error"].get<std::string>()
                                                          : reply.fields["error"].dump());
    return reply;
  }

  template <class Read>
  auto read_reply(const Reply& reply, const Read& read) const -> decltype(read(reply)) {
    try {
      return read(reply);
    } catch (const Fields::exception& error) {
      throw Error(
          fmt::format("the {} worker gave a reply that makes no sense: {}", title_, error.what()));
    }
  }

 private:
  Reply exchange(const Fields& request, const Payload& payload, const Patience& patience) {
    try {
      child_->write(request.dump(-1, ' ', false, Fields::error_handler_t::replace) + '\n',
                    patience);
      child_->write(payload.first, patience);
      child_->write(payload.rest, patience);
      for (int stray = 0; stray < kMostStrayLines; ++stray) {
        Fields fields = Fields::parse(child_->read_line(patience), nullptr, false);
        if (!fields.contains("size") || !fields["size"].is_number_unsigned() ||
            fields["size"] > kMostReplyBytes)
          continue;
        const size_t size = fields["size"];
        return {std::move(fields), child_->read(size, patience)};
      }
      throw ChildFailed("printed something other than replies");
    } catch (const ChildFailed& failure) {
      throw Error(
          fmt::format("the {} worker {}{}", title_, failure.what(),
                      patience.has_run_out() ? " (--worker-timeout allows it longer)" : ""));
    }
  }

  std::string title_;
  double timeout_s_;
  RuntimeIdentity identity_;
  std::mutex mutex_;
  std::optional<ChildProcess> child_;
  std::exception_ptr failure_;
};

KernelProfile read_kernel(const Fields& fields, size_t repetitions, size_t node_count) {
  KernelProfile kernel{fields.at("kernel"), {}, fields.at("converts"), fields.at("ms")};
  kernel.repetitions_ms.resize(repetitions);
  std::vector<NodeId> served;
  for (const Fields& name : fields.at("names")) {
    const std::optional<NodeTag> tag = read_tag(name.get<std::string>());
    if (!tag || static_cast<size_t>(tag->node) >= node_count) continue;
    (tag->converts ? served : kernel.nodes).push_back(tag->node);
  }
  // A Transpose of the file's own is work, and one that the runtime has added is not.
  if (kernel.kernel.starts_with("Transpose")) kernel.converts = kernel.nodes.empty();
  kernel.converts = kernel.converts || (kernel.nodes.empty() && !served.empty());
  if (kernel.nodes.empty()) kernel.nodes = std::move(served);
  return kernel;
}

// What a session must know of its model.
struct ModelPorts {
  std::vector<std::string> inputs;
  size_t outputs = 0;  // The last so many are wanted.
  size_t nodes = 0;
};

class WorkerSession : public Session {
 public:
  WorkerSession(std::shared_ptr<Worker> worker, int number, const OnnxFiles& files,
                ModelPorts ports, bool profiles, const Monitor& monitor)
      : worker_(std::move(worker)),
        number_(number),
        ports_(std::move(ports)),
        bytes_(files.bytes()) {
    Fields request{{"request", "load"}, {"profile", profiles}};
    Payload payload{*files.model};
    if (files.data) {
      request["data"] = {{"name", files.data_name}, {"size", files.data->size()}};
      payload.rest = *files.data;
    }
    ask(std::move(request), payload, monitor);
  }
  WorkerSession(const WorkerSession&) = delete;
  WorkerSession& operator=(const WorkerSession&) = delete;
  ~WorkerSession() override {
    try {
      ask({{"request", "drop"}}, {}, {});
      // NOLINTNEXTLINE(bugprone-empty-catch): the session has gone with its worker.
    } catch (const std::exception&) {
    }
  }

  std::vector<Tensor> run(std::span<const Tensor> inputs, const Monitor& monitor) override {
    return worker_->read_reply(
        ask_with({{"request", "run"}, {"outputs", ports_.outputs}}, inputs, monitor),
        [&](const Reply& reply) {
          std::vector<Tensor> outputs;
          std::string_view rest = reply.payload;
          for (size_t index = 0; index < ports_.outputs; ++index) {
            const Fields& tensor = reply.fields.at("tensors").at(index);
            const Layout layout(kDTypeNames.parse(tensor.at("type").get<std::string>()),
                                tensor.at("shape").get<Shape>());
            if (layout.bytes() > std::ssize(rest))
              throw Error("the worker's outputs are cut short");
            std::memcpy(outputs.emplace_back(layout).raw(), rest.data(), layout.bytes());
            rest.remove_prefix(layout.bytes());
          }
          return outputs;
        });
  }

  double time(std::span<const Tensor> inputs, const Monitor& monitor) override {
    const double ms = worker_->read_reply(
        ask_with({{"request", "time"}, {"ms", kWorkerRepetitionMs}}, inputs, monitor),
        [](const Reply& reply) { return reply.fields.at("ms").get<double>(); });
    if (ms <= 0) throw Error(fmt::format("the worker gave a time of {} ms", ms));
    ++repetitions_;
    return ms;
  }

  std::vector<KernelProfile> profile(const Monitor& monitor) override {
    return worker_->read_reply(ask({{"request", "profile"}}, {}, monitor), [&](const Reply& reply) {
      std::vector<KernelProfile> kernels;
      for (const Fields& one : reply.fields.at("kernels"))
        kernels.push_back(read_kernel(one, repetitions_, ports_.nodes));
      return kernels;
    });
  }

  int64_t bytes() const override { return bytes_; }

 private:
  Reply ask(Fields request, const Payload& payload, const Monitor& monitor) {
    request["session"] = number_;
    return worker_->ask(std::move(request), payload, bytes_, monitor);
  }

  Reply ask_with(Fields request, std::span<const Tensor> inputs, const Monitor& monitor) {
    std::string payload;
    Fields& tensors = request["tensors"] = Fields::array();
    for (size_t index = 0; index < inputs.size(); ++index) {
      const Tensor packed = inputs[index].contiguous();
      tensors.push_back({{"name", ports_.inputs.at(index)},
                         {"type", kDTypeNames.name(packed.dtype())},
                         {"shape", packed.shape()}});
      payload.append(packed.bytes());
    }
    return ask(std::move(request), {payload}, monitor);
  }

  std::shared_ptr<Worker> worker_;
  int number_;
  ModelPorts ports_;
  int64_t bytes_;
  size_t repetitions_ = 0;
};

class WorkerRuntime : public Runtime {
 public:
  WorkerRuntime(WorkerOptions options, const Monitor& monitor)
      : options_(std::move(options)),
        worker_(std::make_shared<Worker>(options_, monitor)),
        identity_(worker_->identity()) {}

  const RuntimeIdentity& identity() const override { return identity_; }

  std::unique_ptr<Session> prepare(const RuntimeModel& model, const Plan& plan,
                                   const SessionOptions& options, const Monitor& monitor) override {
    if (!worker_->is_running()) worker_ = std::make_shared<Worker>(options_, monitor);
    const Graph& graph = model.file;
    const OnnxFiles files = encode_onnx_files(
        graph, plan,
        {.watched = options.watched, .is_tagged = options.profiles, .drops_given_defaults = true});
    const auto name_of = [&](const GraphInput& input) { return graph.values[input.value].name; };
    ModelPorts ports{transformed(graph.inputs, name_of),
                     (options.watched.empty() ? graph.outputs : options.watched).size(),
                     graph.nodes_by_id().size()};
    return std::make_unique<WorkerSession>(worker_, ++sessions_, files, std::move(ports),
                                           options.profiles, monitor);
  }

  std::unique_ptr<Session> load(const OnnxFiles& files, const std::vector<std::string>& inputs,
                                size_t outputs) override {
    return std::make_unique<WorkerSession>(worker_, ++sessions_, files, ModelPorts{inputs, outputs},
                                           /*profiles=*/false, Monitor());
  }

 private:
  WorkerOptions options_;
  std::shared_ptr<Worker> worker_;
  RuntimeIdentity identity_;
  std::atomic<int> sessions_ = 0;
};

}  // namespace

std::shared_ptr<Runtime> make_worker_runtime(WorkerOptions options, const Monitor& monitor) {
  return std::make_shared<WorkerRuntime>(std::move(options), monitor);
}

}  // namespace assay
