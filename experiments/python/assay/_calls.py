"""What each study's function does."""

from typing import Any, TypeVar

from assay import _native
from assay._arguments import Arguments
from assay._errors import InputError
from assay._jobs import Progress, run_job
from assay._loss import OwnLoss
from assay._results import Result

R = TypeVar("R", bound=Result)


def call(result_type: type[R], given: dict[str, Any], progress: Progress) -> R:
    study = result_type._study
    loss = None
    if study == "precision" and callable(given["metric"]):
        if given["samples"] is None or given["output-budget"]:
            raise InputError("a metric of your own needs samples, and takes no output_budget")
        loss = OwnLoss(given["metric"])
        given = given | {"metric": "custom"}
    arguments = Arguments(study, keeps_labels=loss is not None)
    for name in sorted(given, key=lambda name: name == "samples"):
        arguments.add(name, given[name])

    def work(job: _native.Job) -> _native.Outcome:
        if loss is None:
            return _native.run(study, arguments.words, arguments.stand_ins(), job)
        loss.labels = arguments.labels
        return _native.run_with_loss(arguments.words, loss.name, loss, arguments.stand_ins(), job)

    return result_type(run_job(work, progress), arguments)
