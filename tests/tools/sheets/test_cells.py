import doctest

import pytest
from hypothesis import given
from hypothesis import strategies as st

from escalation_tools.sheets import cells, parse_number, parse_time


@pytest.mark.parametrize(
    ("text", "mark", "value"),
    [
        ("-7,5", None, -7.5),
        ("\N{MINUS SIGN}7.5", None, -7.5),
        ("7.5E+00", None, 7.5),
        ("1.234", None, 1.234),
        ("1.234", ",", 1234),
        ("1,234", ",", 1.234),
        ("1,234", ".", 1234),
        ("0,125", None, 0.125),
        ("1.234,5", None, 1234.5),
        ("1,234.5", None, 1234.5),
    ],
)
def test_numbers(text, mark, value):
    assert parse_number(text, mark=mark) == value


@pytest.mark.parametrize("text", ["1,234", "nan", "inf", "1e999", "n/a", "about 3", "(3)", "1_0"])
def test_doubtful_numbers_are_refused(text):
    with pytest.raises(ValueError, match=r"ambiguous|not a number"):
        parse_number(text)


@given(st.integers(0, 30), st.integers(0, 59), st.integers(0, 59_999))
def test_every_spelling_gives_the_same_time(hours, minutes, milliseconds):
    seconds = f"{milliseconds / 1000:06.3f}"
    total = hours * 3600 + minutes * 60 + milliseconds / 1000
    for text in (
        f"{total:.3f}",
        f"{hours}:{minutes:02}:{seconds}",
        f"{hours:02}:{minutes:02}:{seconds.replace('.', ',')}",
        f"{hours * 60 + minutes}:{seconds}",
        f"{hours}h {minutes}m {seconds}s",
    ):
        assert parse_time(text) == pytest.approx(total)


@pytest.mark.parametrize("text", ["", "-3", "1:75", "1:2:3:4", "500 ms", "2024-01-02", "soon"])
def test_what_is_no_time_is_refused(text):
    with pytest.raises(ValueError, match="not a time"):
        parse_time(text)


def test_the_examples_run():
    assert doctest.testmod(cells) == (0, 2)
