from escalation_tools.benchmarks import microphone
from escalation_tools.cli import main


def test_it_sets_catches_beside_the_check(corpora, capsys, monkeypatch):
    kept = {name: microphone.MICROPHONES[name] for name in ("Good", "Cut off at 400 Hz")}
    monkeypatch.setattr(microphone, "MICROPHONES", kept)
    assert main(["benchmark", "microphone", str(corpora / "eval"), "--rows", "1"]) == 0
    good, muffled = (line.split(" | ") for line in capsys.readouterr().out.splitlines()[2:])
    assert (good[1:3], muffled[2]) == (["1", "1"], "0")
