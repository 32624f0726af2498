from escalation_tools.benchmarks import search
from support.standins import tools


def test_it_searches_for_every_method_and_objective(capsys, monkeypatch):
    monkeypatch.setattr(search, "RUNS", 1)
    assert tools("benchmark", "search") == 0
    assert capsys.readouterr().out.count(": c = ") == 6
