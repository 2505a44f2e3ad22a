#pragma once

#include <limits>

#include "gui/views/board_parts.h"
#include "gui/views/panel.h"
#include "gui/views/run_bar.h"
#include "gui/views/study_view.h"

namespace assay::gui {

/// A view whose result plays on a `Board` as it grows, with earlier runs drawn faint beside it. A
/// `Moment` is a result as far as it has been played.
template <class Board, class Moment>
class PlayedView : public StudyView {
 protected:
  using Result = decltype(Moment::result);

  struct Scene {
    Result result{};
    std::vector<Moment> earlier{};
  };

  /// With more than `mostEarlier` runs beside the last, no curve could be followed.
  PlayedView(JobRunner& jobs, std::string study, const QString& failure, size_t mostEarlier)
      : StudyView(jobs, failure),
        player_(new Player(jobs)),
        name_(std::move(study)),
        mostEarlier_(mostEarlier) {
    QPushButton* clear = newButton("Clear", [this] {
      settled_.earlier.clear();
      present(settled_);
    });
    layOutColumn(
        earlierRuns_,
        {newHeading("Earlier runs, drawn faint"), earlierNames_, {clear, 0, Qt::AlignLeft}});
    earlierRuns_->hide();
    addActions(player_->actions());
    connect(player_, &Player::moved, this, [this] { board_->setPosition(player_->position()); });
  }

  /// How many of the player's steps the result has reached, and how many it will have.
  virtual std::pair<int, int> extentOf(const Result& result) const = 0;
  /// Enough to tell a run from the others beside it.
  virtual QString nameOf(const Moment& run) const = 0;

  /// The runs to draw beside a new one. The last result is not asked about, since it stays on
  /// screen among them, as `last`.
  std::vector<Moment> earlierWith(const Moment& last) const {
    std::vector<Moment> earlier = settled_.earlier;
    if (settled_.result) earlier.push_back(last);
    if (earlier.size() > mostEarlier_) earlier.erase(earlier.begin());
    return earlier;
  }

  /// Calls `work(monitor, onUpdate)` in a job, and plays its result as soon as there is any.
  template <class Work>
  void play(JobKind kind, const std::vector<Moment>& earlier, const Work& work) {
    present({nullptr, earlier});
    const auto grow = [this, earlier](const Result& result) {
      const bool first = board_->moment().result == nullptr;
      present({result, earlier});
      if (first) player_->setPlaying(true);
    };
    study_.start(
        kind, [work, grow](JobLink& link) { return withSnapshots(link, work, grow); },
        [this, earlier, grow](const Result& result) {
          grow(result);
          settle({result, earlier}, false);
        });
  }

  /// Makes `scene` what is saved, and what a failed or cancelled run goes back to.
  void settle(const Scene& scene, bool saved) {
    settled_ = scene;
    setOutput(scene.result ? std::optional(Outcome(name_, scene.result)) : std::nullopt, saved);
  }

  /// Shows all of the settled scene, paused.
  void rest() override {
    present({});
    present(settled_);
    player_->setPlaying(false);
    player_->seek(std::numeric_limits<int>::max());
  }

  Board* board_ = new Board;
  Player* player_;
  QWidget* earlierRuns_ = new QWidget;  ///< Names them, and is hidden while there are none.

 private:
  void present(const Scene& scene) {
    const auto [available, total] = scene.result ? extentOf(scene.result) : std::pair(0, 0);
    player_->setExtent(available, total);
    board_->setResult(scene.result, scene.earlier, player_->position());
    QStringList lines;
    for (const Moment& run : scene.earlier)
      lines << QString::number(lines.size() + 1) + ". " + nameOf(run);
    earlierNames_->setText(lines.join('\n'));
    earlierRuns_->setVisible(!lines.isEmpty());
  }

  std::string name_;
  size_t mostEarlier_;
  ThemedLabel* earlierNames_ = newNote();
  Scene settled_;
};

}  // namespace assay::gui
