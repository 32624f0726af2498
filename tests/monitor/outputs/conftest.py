import pytest

from support.webhook import Receiver


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver
