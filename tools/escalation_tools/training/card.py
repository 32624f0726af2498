"""A built model's card: its data, terms, figures and limits."""

from collections.abc import Collection

from escalation_monitor.detection.description import Description
from escalation_tools.training.material import Material
from escalation_tools.training.parts import Parts
from escalation_tools.training.recipe import ModelRecipe

SINGLE_FILES = (
    "Ambience, sounds and music: Creative Commons or public domain, credited in docs/corpora.md. "
    "The makers of two short sounds, a car horn and a dog, are not known"
)
CREDITS = {
    "crema-d": "CREMA-D, with its listeners' ratings (Cao et al. 2014): ODbL and DbCL",
    "emodb": "EmoDB (Burkhardt et al. 2005): CC0, as reported second-hand",
    "banglaser": "BanglaSER (Das et al. 2022): CC BY 4.0, as reported second-hand",
    "librispeech": "LibriSpeech (Panayotov et al. 2015): CC BY 4.0",
    "speechocean": "speechocean762 (Zhang et al. 2021): free for commercial use",
    "multi-cast": "Multi-CAST (Haig and Schnell, eds., 2023): CC BY 4.0",
    "emogator": "EmoGator (Buhl 2023): Apache 2.0",
    "esc10": "ESC-10 (Piczak 2015): CC BY 3.0",
    "baby-cry": "Donate-a-cry: ODbL and DbCL",
    "rooms": "Aachen impulse responses (Jeub et al. 2009): MIT",
    **dict.fromkeys(("ambience", "sounds", "music"), SINGLE_FILES),
}
NETWORKS = {
    "encoder": "Whisper's published weights (OpenAI): MIT and Apache 2.0",
    "deepspectrum": "DenseNet121's weights (torchvision), trained on ImageNet: BSD-3-Clause",
}
OPENSMILE_TERMS = (
    "Uses openSMILE and was made with it. audEERING's research licence allows no commercial use "
    "of openSMILE, nor of features or models made with it, without their commercial licence."
)
OPEN_TERMS = (
    "MIT. Neither uses openSMILE nor was made with it, so a business may run it. Keep the credits "
    "in the model's card with any copy."
)
LIMITS = """\
- The streams are spliced from clips, and the shipped models' anger is acted. No recorded argument
  was available, and the papers' own figures cannot be reproduced without their audio.
- The voices above come from the corpora that it learnt from, and its heads were weighed on these
  same streams. For other languages, rooms and ages see docs/detection.md.
- A row on television may alert. This is no alarm for screams or calls for help, and quiet anger is
  often missed.
"""


def terms(front_ends: Collection[str], *, own_data: bool) -> str:
    software = OPENSMILE_TERMS if {"compare", "is13"} & set(front_ends) else OPEN_TERMS
    return software + " The terms of its training data apply too." * own_data


def data(material: Material, parts: Parts) -> list[str]:
    corpora = [each.clip.corpus for group in material.groups for each in group]
    lines = [CREDITS.get(corpus, f"{corpus}: see its own terms") for corpus in corpora]
    lines += [line for base in parts.bases for line in base.description.data]
    return [*dict.fromkeys([*lines, *filter(None, map(NETWORKS.get, parts.front_ends))])]


def render(recipe: ModelRecipe, description: Description) -> str:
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
