#pragma once

#include <QElapsedTimer>
#include <QTimer>
#include <QWidget>

#include "gui/jobs/job_runner.h"

class QComboBox;
class QSlider;

namespace assay::gui {

/// Play, pause, step, speed and a slider, over a result's checkpoints. It never runs ahead of the
/// study. actions() are its commands.
class Player : public QWidget {
  Q_OBJECT

 public:
  /// It draws fewer frames while one of `jobs` measures time.
  explicit Player(const JobRunner& jobs);

  /// The study has reached `available` of `total` checkpoints.
  void setExtent(int available, int total);
  void seek(int position);
  void setPlaying(bool playing);

  /// How many checkpoints are behind.
  int position() const;

 signals:
  void moved();

 private:
  void advance();
  void step();

  const JobRunner& jobs_;
  QAction* play_;
  QAction* step_;
  QSlider* slider_;
  QComboBox* speed_;
  QTimer timer_;
  QElapsedTimer sinceTick_;
  double owed_ = 0;  ///< The part of a checkpoint that has been played.
  int available_ = 0;
};

}  // namespace assay::gui
