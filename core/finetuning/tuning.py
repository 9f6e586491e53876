"""Train, then compare. The page and the command both call `fine_tune`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..bars.series import PriceSeries
from ..evaluation.settings import EvaluationSettings
from ..kronos.loading import load_kronos
from ..kronos.training.plan import SCRATCH, Plan
from ..kronos.training.stage import Check
from ..kronos.training.trainer import Trained, train
from ..progress import Progress, part_of, silent
from .comparison import Comparison, compare

TRAINING_SHARE = 0.9


@dataclass(frozen=True, eq=False)
class Request:
    series: Sequence[PriceSeries]
    out: Path
    plan: Plan
    comparing: EvaluationSettings | None = field(default_factory=EvaluationSettings)
    """None leaves the comparison out."""
    overwrite: bool = False
    device: str = "auto"

    def describe(self) -> str:
        first, *others = self.series
        names = first.name + f" and {len(others)} more series" * bool(others)
        base = "From scratch" if self.plan.base == SCRATCH else f"From {Path(self.plan.base).name}"
        until = f" up to {self.plan.until:%Y-%m-%d %H:%M}".removesuffix(" 00:00") if self.plan.until else ""
        return f"{base}, on {names}{until}"


def fine_tune(
    request: Request,
    progress: Progress = silent,
    on_check: Callable[[Check], None] = lambda check: None,
    on_resume: Callable[[int], None] = lambda step: None,
    on_written: Callable[[Trained], None] = lambda trained: None,
) -> Comparison:
    """The model is whole from `on_written` on, whatever becomes of the comparison."""
    plan, device = request.plan, request.device
    # Loaded first, because the new model may replace it.
    base = None if plan.base == SCRATCH else load_kronos(plan.base, device, part_of(progress, 0, 0))
    trained = train(
        request.series,
        request.out,
        plan,
        overwrite=request.overwrite,
        device=device,
        progress=part_of(progress, 0, TRAINING_SHARE),
        on_check=on_check,
        on_resume=on_resume,
    )
    on_written(trained)
    if base is None:
        return Comparison.untested("a model from scratch has no base. Evaluate it against the baselines.")
    if plan.until is None:
        return Comparison.untested("without a cut-off, no bars are left to compare on.")
    if request.comparing is None:
        return Comparison.untested("the comparison was left out.")

    def comparing(done: float, step: str) -> None:
        part_of(progress, TRAINING_SHARE, 1)(done, "Comparing before and after")

    tuned = load_kronos(trained.folder, device)
    return compare(request.series, base, tuned, plan.until, request.comparing, comparing)
