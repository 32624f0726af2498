from support.standins import tools


def test_the_race_compares_identical_features(capsys):
    assert tools("benchmark", "extraction", "--utterances", 2, "--long", 1) == 0
    assert capsys.readouterr().out.count("the features are identical") == 2
