import pytest

from escalation_tools.benchmarks.soak import Sample
from escalation_tools.cli import main
from escalation_tools.commands.soak import judge
from support.news import row, write_wav
from support.voices import tone_model


def test_a_short_soak_raises_alerts_and_stays_flat(tmp_path, capsys):
    speech, model = write_wav(tmp_path / "row.wav", row()), tone_model(tmp_path / "tone")
    assert main(["soak", str(speech), "--model", str(model), "--hours", "0.08"]) == 0
    hours, alerts, *_ = capsys.readouterr().out.splitlines()[-2].split()
    assert (hours, int(alerts) > 5) == ("0.08", True)


@pytest.mark.parametrize("leak", [{"memory_mb": 105}, {"threads": 10}, {"descriptors": 10}])
def test_any_growth_fails_it(leak):
    warm = Sample(0, 0, 0, memory_mb=100, threads=9, descriptors=9)
    assert not judge(warm, warm._replace(**leak))[0]
