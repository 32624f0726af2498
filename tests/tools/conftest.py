import pytest


@pytest.fixture(scope="session", autouse=True)
def feature_cache(tmp_path_factory):
    """One for the whole run, and never the user's own."""
    folder = tmp_path_factory.mktemp("feature-cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ESCALATION_CACHE", str(folder))
        yield folder
