import subprocess
import sys

from escalation_monitor import messages
from support.daemon import SCHEMA


def test_the_published_schema_is_current():
    """To renew it: python -m escalation_monitor.messages > docs/protocol.schema.json"""
    assert messages.schema() == SCHEMA


def test_it_is_light_to_import():
    program = "import sys, escalation_monitor.messages; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
