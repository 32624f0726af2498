from escalation_tools.cli import main
from support.programs import find_program


def test_a_hub_exports_reviews_and_prunes_the_whole_history(capsys):
    find_program("mosquitto")
    assert main(["benchmark", "history", "--alerts", "900", "--rooms", "1"]) == 0
    printed = capsys.readouterr().out
    for fact in ("scores | 25,908 rows", "90 days | 900 alerts", "Pruning to 30 days"):
        assert fact in printed
