#pragma once

#include <QAction>
#include <QComboBox>
#include <QElapsedTimer>
#include <QSlider>
#include <QTimer>
#include <QWidget>

#include "gui/jobs/jobs.h"

namespace assay::gui {

/// The buttons that start and cancel a slot's job, and its stage and progress.
class RunBar : public QWidget {
 public:
  RunBar(JobSlot& slot, const QString& verb);

  /// Connect it to what starts the job, and add both to the view's actions.
  QAction* runAction() const { return run_; }
  QAction* cancelAction() const { return cancel_; }

  /// Whether there is anything to run.
  void setReady(bool ready);

 private:
  JobSlot& slot_;
  QAction* run_;
  QAction* cancel_ = new QAction("Cancel", this);
  bool ready_ = false;
};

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
  QAction* play_ = addAction("Play", Qt::CTRL | Qt::Key_P);
  QAction* step_ = addAction("Step", Qt::CTRL | Qt::Key_Period);
  QSlider* slider_ = new QSlider(Qt::Horizontal);
  QComboBox* speed_ = new QComboBox;
  QTimer timer_;
  QElapsedTimer sinceTick_;
  double owed_ = 0;  ///< The part of a checkpoint that has been played.
  int available_ = 0;
};

}  // namespace assay::gui
