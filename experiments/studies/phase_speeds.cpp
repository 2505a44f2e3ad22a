#include "experiments/studies/phase_speeds.h"

#include "experiments/document/format.h"

namespace assay {

void phase_fields(Fields& f, std::vector<PhaseSpeed>& phases) {
  f.add("phases", phases, "A decoder's prompt and new token, if Assay made its cache and timed it",
        LeftOutIfEmpty, [](Fields& g, PhaseSpeed& speed) {
          g.add("name", speed.phase, "Which it is");
          g.add("time_ms", speed.time_ms, "For one run, at the samples' median length");
          g.add("fp32_time_ms", speed.original_ms, "The same for the untouched file");
          g.add("speedup", speed.speedup, "The second over the first", NullIsInfinite);
        });
}

void add_phase_speeds(Document& document, const std::vector<PhaseSpeed>& phases) {
  if (phases.empty()) return;
  std::string note;
  for (const PhaseSpeed& speed : phases) {
    note += fmt::format("{}{} takes {} against {} ({:.2f}×).", note.empty() ? "" : " ",
                        speed.phase == Phase::Prompt ? "The prompt" : "Each new token",
                        format_time(speed.time_ms), format_time(speed.original_ms), speed.speedup);
  }
  if (phases.size() > 1) note += " Other times are the mean of a prompt and its --new-tokens.";
  document.add_note(std::move(note));
}

}  // namespace assay
