"""Tiny corpora in the true layouts. Their voices buzz higher and louder as the level rises."""

import json

import numpy as np
import soundfile

from escalation_monitor.detection.audio import RATE
from escalation_monitor.messages import LEVELS
from escalation_tools.cli import main


def buzz(heat, seconds=0.3, seed=0):
    """``heat`` runs from 0 (calm) to 2."""
    random = np.random.default_rng(seed)
    times = np.arange(round(seconds * RATE)) / RATE
    pitch = 110 + 90 * heat + random.uniform(-8, 8) + 6 * np.sin(30 * times + random.uniform(0, 6))
    wave = pitch.cumsum() / RATE % 1 - 0.5
    swell = 0.6 + 0.4 * np.sin(8 * np.pi * times + random.uniform(0, 6))
    noise = random.normal(0, 0.001, len(times))
    return (0.1 * 2**heat * wave * swell + noise).astype(np.float32)


def record(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, RATE)
    return path


def write_lines(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join([*lines, ""]), encoding="utf-8")
    return path


def tools(*arguments):
    return main([str(argument) for argument in arguments])


def findings(folder):
    """``results.json``, with its cells also by (result, what it was tested on)."""
    found = json.loads((folder / "results.json").read_text(encoding="utf-8"))
    cells = {(r["id"], cell["on"]): cell for r in found["results"] for cell in r["cells"]}
    return found | {"cells": cells}


def folders(folder, *, speakers=4, seconds=0.3, levels=LEVELS):
    for speaker in range(speakers):
        for heat, level in enumerate(LEVELS):
            for take in range(2 * (level in levels)):
                samples = buzz(heat, seconds, [speaker, heat, take])
                record(folder / level / f"person{speaker}" / f"{take}.wav", samples)
    return folder


def sspnet(folder, *, seconds=0.3):
    days = {"06-04-05": 50, "06-05-03": 50, "06-10-04": 154, "06-04-12": 83, "07-04-11": 136}
    people = [f"spk_1, A Guest, male, Participant, {', '.join(days)},,,"]
    for moderator in set(days.values()):
        own = ", ".join(day for day in days if days[day] == moderator)
        people.append(f"spk_{moderator}, A Host, female, Moderator, {own},,")
    scores = []
    for seed, day in enumerate(days):
        for n, score in enumerate((-8.5, -5, -2.1, 2, 5.5, 8)):
            scores.append(f"{day}_{30 * n}_{30 * n + 30},{score}")
            path = folder / "audiodata" / f"{day}_{30 * n}_{30 * n + 30}.wav"
            record(path, buzz(1 + score / 10, seconds, [seed, n]))
    write_lines(folder / "conflictlevel.csv", *scores)
    (folder / "participantslist.csv").write_text("\r".join(people))
    return folder


def compare2021(folder):
    """With the test labels withheld. Clip N has the label N mod 3."""
    for seed, partition in enumerate(("train", "devel", "test")):
        rows = [f"{partition}_{n}.wav,{'?' if partition == 'test' else n % 3}" for n in range(9)]
        write_lines(folder / f"dist/lab/{partition}.csv", "filename,label", *rows)
        for n in range(9):
            record(folder / f"dist/wav/{partition}_{n}.wav", buzz(n % 3, seed=[seed, n]))
    return folder


def rated_sheets(folder):
    """TR, SD and NAA: sessions cut by times, with the original ratings. NAA rates each person."""
    sheets = {
        "tr": ["file,start,end,speaker,Aggression"],
        "sd": ["file,start,end,speaker,Stress"],
        "naa": ["file,start,end,speaker,role,aggression,arousal,valence"],
    }
    for number, (name, rows) in enumerate(sheets.items()):
        for session in range(3):
            parts = [buzz(n % 3, seed=[number, session, n]) for n in range(9)]
            record(folder / f"{name}{session}.wav", np.concatenate(parts))
            for n in range(9):
                scene = f"{name}{session}.wav,{0.3 * n:.1f},{0.3 * n + 0.3:.1f}"
                rating = (n % 3 + 1) if name == "tr" else (1 + n // 3 % 2, 3, 4 + n // 3 % 2)[n % 3]
                if name != "naa":
                    rows.append(f"{scene},p{session},{rating}")
                else:
                    role = ("Actor", "non actor", "overlap")[n // 3]
                    rows.append(f"{scene},actor{session},{role},{rating},{rating},2")
                    rows.append(f"{scene},student{session},{role},1,5,4")
    return [write_lines(folder / f"{name}.csv", *rows) for name, rows in sheets.items()]
