"""Draws KL divergence against bits per weight, with a panel for each model."""

from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

# Okabe and Ito's colours, which stay distinct in colour blindness.
STYLES = {
    "Assay": {"color": "#0072b2", "marker": "o"},
    "ONNX Runtime": {"color": "#d55e00", "marker": "s", "linestyle": ""},
    "llama.cpp": {"color": "#009e73", "marker": "D", "linestyle": ""},
}
PANEL_INCHES = 4.6, 3.8
DOTS_PER_INCH = 150


class Point(NamedTuple):
    maker: str
    label: str
    size: int  # In bytes.
    bits: float  # Per weight.
    kl: float
    kl_on_samples: float | None = None


def draw_panel(axes: Any, points: list[Point]) -> None:
    for maker, style in STYLES.items():
        # A file that loses nothing has no place on a log axis.
        own = sorted((one.bits, one.kl) for one in points if one.maker == maker and one.kl > 0)
        if own:
            axes.plot(*zip(*own, strict=True), label=maker, markersize=5.5, **style)
    for point in points:
        if point.maker != "Assay":
            place = {"xytext": (0, 7), "textcoords": "offset points", "ha": "center"}
            colour = STYLES[point.maker]["color"]
            axes.annotate(point.label, (point.bits, point.kl), color=colour, fontsize=9, **place)
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.margins(x=0.14, y=0.12)
    axes.set_xlabel("bits per weight, of the whole file")
    axes.grid(color="#e6e6e6")
    axes.spines[["top", "right"]].set_visible(False)


def draw(panels: dict[str, list[Point]], file: Path) -> None:
    width, height = PANEL_INCHES
    figure = Figure((width * len(panels), height), layout="constrained")
    row = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    legend: dict[str, Any] = {}
    for axes, (model, points) in zip(row, panels.items(), strict=True):
        draw_panel(axes, points)
        axes.set_title(model)
        legend |= {line.get_label(): line for line in axes.lines}
    row[0].set_ylabel("KL divergence from fp32, nats a token")
    figure.legend(handles=list(legend.values()), loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(file, dpi=DOTS_PER_INCH)
