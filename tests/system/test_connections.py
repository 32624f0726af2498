"""What the monitor and its libraries ask of the kernel, as strace sees it."""

import re

import psutil

from support.daemon import Daemon
from support.programs import find_program, wait_until
from support.voices import shriek
from support.webhook import Receiver


def test_it_connects_to_its_webhook_and_to_nothing_else(tmp_path):
    trace = tmp_path / "trace"
    strace = [find_program("strace"), "-f", "--seccomp-bpf", "-o", trace]
    strace += ["-e", "trace=connect,sendto,sendmsg,sendmmsg"]
    with Receiver() as hook:
        daemon = Daemon(tmp_path, f"[[webhook]]\nurl = '{hook.url}'", ["--source", "-"])
        daemon.arguments[:0] = strace
        with daemon:
            [traced] = psutil.Process(daemon.process.pid).children()
            try:
                client = daemon.client()
                daemon.feed(shriek(5))
                client.expect("reading")
                client.command("test")
                wait_until(lambda: any(each["event"] == "end" for each in hook.messages))
            finally:
                traced.terminate()
                daemon.wait()

    addresses = re.findall(r'sin6?_port=htons\((\d+)\).*?"(.*?)"', trace.read_text())
    assert set(addresses) == {(str(hook.port), "127.0.0.1")}
