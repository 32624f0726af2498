"""A built model's card: its data, terms, figures and limits."""

from collections.abc import Collection

from escalation_monitor.detection.description import Description
from escalation_tools.training.recipe import Recipe
from escalation_tools.training.saving import OPENSMILE_TERMS

VOICES = {
    "crema-d": "CREMA-D, with its listeners' ratings (Cao et al. 2014): ODbL and DbCL",
    "emodb": "EmoDB (Burkhardt et al. 2005): CC0, as reported second-hand",
    "banglaser": "BanglaSER (Das et al. 2022): CC BY 4.0, as reported second-hand",
}
SURROUNDINGS = [
    "LibriSpeech (Panayotov et al. 2015): CC BY 4.0",
    "ESC-10 (Piczak 2015): CC BY 3.0",
    "Donate-a-cry: ODbL and DbCL",
    "Aachen impulse responses (Jeub et al. 2009): MIT",
    "Ambience, sounds and music: Creative Commons or public domain, credited in docs/corpora.md. "
    "The makers of two short sounds, a car horn and a dog, are not known",
]
WHISPER = "Whisper's published weights (OpenAI): MIT and Apache 2.0"
OPEN_TERMS = (
    "MIT. Neither uses openSMILE nor was made with it, so a business may run it. Keep the credits "
    "in the model's card with any copy."
)
LIMITS = """\
- The voices are acted and spliced. No recorded argument was available, and the papers' own figures
  cannot be reproduced without their audio.
- The voices above come from the corpora that it learnt from, and the thresholds were set on these
  same streams. For other languages and rooms see docs/detection.md.
- A row on television may alert. This is no alarm for screams or calls for help, and quiet anger is
  often missed. Elderly voices and children are untested.
"""


def terms(front_ends: Collection[str]) -> str:
    return OPENSMILE_TERMS if "compare" in front_ends else OPEN_TERMS


def data(recipe: Recipe) -> list[str]:
    voices = [VOICES.get(corpus, corpus) for corpus in recipe.anger_scores]
    return [*voices, *SURROUNDINGS, *([WHISPER] if recipe.encoder else [])]


def render(recipe: Recipe, description: Description) -> str:
    figures = description.figures
    lines = [f"# The `{description.name}` model", "", recipe.summary, "", "## Terms", ""]
    lines += [description.terms, "", "## Data", "", *(f"- {source}" for source in description.data)]
    lines += [
        "",
        "## Figures",
        "",
        f"Measured by `escalation-tools build` on composed streams of held-out speakers, rooms and "
        f"noise: {figures['rows']} rows, and {figures['ordinary_hours']:.1f} hours of calm talk, "
        "cheerful talk and sounds.",
        "",
        "| Sensitivity | Caught | Median delay | False alerts an hour |",
        "|---|---|---|---|",
    ]
    for step in figures["sensitivities"]:
        delay = "-" if step["median_delay_s"] is None else f"{step['median_delay_s']:.1f} s"
        rate = step["false_alerts_per_hour"]
        lines.append(f"| {step['sensitivity']} | {step['caught']:.0%} | {delay} | {rate:.1f} |")
    lines += [
        "",
        "| View | Features | IDW: c | IDW: correlation | SVM: UAR |",
        "|---|---|---|---|---|",
    ]
    for view in description.views:
        assert view.idw is not None
        own = figures["views"][view.name]
        lines.append(
            f"| {view.name} | {len(view.features)} | {view.idw.power:g} "
            f"| {own['idw_correlation']:.2f} | {own['svm_uar']:.0%} |"
        )
    return "\n".join([*lines, "", "## Limits", "", LIMITS])
