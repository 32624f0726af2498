import importlib
import importlib.metadata
import sys

import pytest

from escalation_tools.features import codekey

FILES = {
    "__init__": "",
    "front": (
        "import numpy\nfrom escalation_toy import window\nfrom escalation_toy.gain import louder\n"
        "def describe(x):\n    from escalation_toy.late import LATE\n"
        "    return numpy.abs(louder(window.cut(x))) + LATE\n"
    ),
    "gain": 'GAIN, OTHER = 2, 7\ndef louder(x):\n    """Doc."""\n    return x * GAIN\nUNUSED = 5\n',
    "window": "def cut(x):\n    return x[:3]\n",
    "late": "LATE = 4\n",
}


@pytest.fixture
def key(tmp_path, monkeypatch):
    """The key of a small package, in whose source ``old`` has become ``new``."""
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "escalation_toy").mkdir()

    def forget():
        for function in (codekey.code_key, codekey._definitions, codekey._version):
            function.cache_clear()
        sys.modules.pop("escalation_toy", None)
        importlib.invalidate_caches()

    def key(old="", new=""):
        for name, text in FILES.items():
            (tmp_path / f"escalation_toy/{name}.py").write_text(text.replace(old, new))
        forget()
        return codekey.code_key("escalation_toy.front:describe")

    yield key
    forget()


@pytest.mark.parametrize(
    "edit", [(".abs", ".sqrt"), ("x * GAIN", "x + GAIN"), ("= 2", "= 3"), (":3", ":4"), ("4", "5")]
)
def test_it_changes_with_any_code_that_is_used(key, edit):
    assert key(*edit) != key()


@pytest.mark.parametrize("edit", [("Doc.", "Other."), ("= 4", "= 4  # why"), ("= 5", "= 6")])
def test_it_ignores_prose_and_unused_code(key, edit):
    assert key(*edit) == key()


def test_it_changes_with_a_librarys_version(key, monkeypatch):
    before = key()
    monkeypatch.setattr(importlib.metadata, "version", lambda name: "99")
    assert key() != before
