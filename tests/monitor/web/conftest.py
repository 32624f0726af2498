import pytest

from support.daemon import Daemon


@pytest.fixture(scope="package")
def guarded(tmp_path_factory, tone_folder):
    """One daemon with tokens and metrics, for tests that leave it as they found it."""
    view, operate = "view-token-0123456789", "operate-token-0123456789"
    config = f'[server]\nview_token = "{view}"\noperate_token = "{operate}"\nmetrics = true'
    arguments = ["--source", "-", "--model", tone_folder]
    with Daemon(tmp_path_factory.mktemp("guarded"), config, arguments) as daemon:
        daemon.view, daemon.operate = view, operate
        yield daemon
    assert "token-0123" not in daemon.log
