"""The papers' figures, as images to embed in a page."""

import io
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from escalation_monitor.detection.audio import RATE
from escalation_monitor.detection.frontends.deepspectrum import BANDS, mel_spectrogram
from escalation_monitor.errors import AudioError
from escalation_monitor.messages import LEVELS
from escalation_tools.corpora.audio import read_clip
from escalation_tools.corpora.clips import Clip
from escalation_tools.experiments.acoustics import Voice, typical
from escalation_tools.experiments.ledger import Ledger
from escalation_tools.experiments.results import Result
from escalation_tools.reports.pages import embedded, method

COLOURS: dict[str, str] = dict(zip(LEVELS, ("#4477aa", "#ddaa33", "#bb5566"), strict=True))
EXCERPT_S = 2.5
Voices = dict[tuple[str, str], list[Voice]]

# A dollar sign in a corpus's name is text, not the start of a formula.
STYLE: Any = {"text.parse_math": False, "font.size": 9, "axes.titlesize": 9}


def scatter(ledger: Ledger, results: Sequence[Result]) -> str:
    """Estimates against reference scores on devel: Gosztolya's Figures 1 and 2."""
    figure = Figure((10, 3.4), layout="constrained")
    for axes, result in zip(figure.subplots(1, len(results)), results, strict=True):
        guesses = ledger.predictions[result.id, "devel"]
        axes.axline((0, 0), slope=1, color="0.75", linewidth=0.8)
        axes.axhline(0, color="0.75", linewidth=0.8)
        axes.axvline(0, color="0.75", linewidth=0.8)
        truth = np.array([clip.score for clip in guesses])
        axes.scatter(truth, list(guesses.values()), 10, COLOURS["low"], alpha=0.55, linewidths=0)
        axes.set(title=method(result), xlabel="Reference score", ylabel="Estimated score")
        axes.set(xlim=(-11, 11))
    return _embed(figure)


def distribution(clips: Sequence[Clip]) -> str:
    """Each corpus's share of each level: Lefter et al.'s Figure 2."""
    corpora = list(dict.fromkeys(clip.corpus for clip in clips if clip.level))
    levels = [[clip.level for clip in clips if clip.corpus == name] for name in corpora]
    counts = np.array([[own.count(level) for own in levels] for level in LEVELS])
    shares = 100 * counts / counts.sum(axis=0)
    figure = Figure((10, 1 + 0.3 * len(corpora)), layout="constrained")
    axes = figure.subplots()
    for level, share, end in zip(LEVELS, shares, shares.cumsum(axis=0), strict=True):
        axes.barh(corpora, share, left=end - share, color=COLOURS[level])
    axes.set(xlabel="Share of clips (%)", xlim=(0, 100))
    axes.invert_yaxis()
    return _embed(figure, legend=True)


def violins(voices: Voices) -> str:
    corpora = list(dict.fromkeys(corpus for corpus, _ in voices))
    figure = Figure((10, 5.5), layout="constrained")
    labels = {"f0_hz": "Mean F0 of voiced frames (Hz)", "dbfs": "Intensity (dBFS)"}
    for axes, (name, label) in zip(figure.subplots(2), labels.items(), strict=True):
        for (corpus, level), members in voices.items():
            values = [value for voice in members if (value := getattr(voice, name))]
            place = corpora.index(corpus) + (LEVELS.index(level) - 1) * 0.28
            if len(set(values)) > 1:
                parts = axes.violinplot([values], [place], widths=0.26, showmedians=True)
                for part in [*parts.pop("bodies"), *parts.values()]:
                    part.set(color=COLOURS[level], linewidth=1)
            else:
                axes.plot([place] * len(values), values, "o", color=COLOURS[level])
        axes.set(ylabel=label, xlim=(-0.5, len(corpora) - 0.5))
        axes.set_xticks(range(len(corpora)), corpora)
    return _embed(figure, legend=True)


def spectrograms(voices: Voices) -> str | None:
    """The loudest stretch of one typical clip for each corpus and level, if audio is at hand."""
    corpora = list(dict.fromkeys(corpus for corpus, _ in voices))
    figure = Figure((10, 1.8 * len(corpora)), layout="constrained")
    grid = figure.add_gridspec(len(corpora), len(LEVELS))
    for (corpus, level), members in voices.items():
        voice = typical(members)
        try:
            samples = read_clip(voice.clip)
        except AudioError:
            continue
        length = min(len(samples), int(EXCERPT_S * RATE))
        starts = range(0, len(samples) - length + 1, RATE // 4)
        start = max(starts, key=lambda start: samples[start : start + length].std())
        levels = mel_spectrogram(samples[start : start + length])
        axes = figure.add_subplot(grid[corpora.index(corpus), LEVELS.index(level)])
        extent = (0, length / RATE, 0, BANDS)
        axes.imshow(levels, origin="lower", aspect="auto", extent=extent, vmin=levels.max() - 70)
        pitch = f"F0 {voice.f0_hz:.0f} ± {voice.f0_deviation_hz:.0f} Hz"
        axes.set(title=f"{corpus}, {level}: {pitch}", xlabel="Seconds", ylabel="Mel band")
    return _embed(figure, "jpeg") if figure.axes else None


def _embed(figure: Figure, form: str = "png", *, legend: bool = False) -> str:
    if legend:
        handles = [Patch(color=colour, label=level) for level, colour in COLOURS.items()]
        figure.legend(handles=handles, loc="outside upper right", ncols=3, frameon=False)
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The page gives the names too.
        figure.savefig(image, format=form, dpi=130)
    return embedded(image.getvalue(), form)
