"""Install or upgrade Escalation Monitor as a service, with or without openSMILE."""

import argparse
import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
import textwrap
import tomllib
import venv
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parent
TOKENS = ("operate-token", "view-token")


class Service(NamedTuple):
    unit: Path
    example: Path
    programs: Path
    config: Path
    units: Path
    account: str | None
    """The system account that runs it, or None for a user's own service."""


def service_for(role: str) -> Service:
    name = "escalation-monitor-hub" if role == "hub" else "escalation-monitor"
    example = HERE / ("hub.toml" if role == "hub" else "config.toml")
    if role == "desktop":
        home = Path.home()
        return Service(
            HERE / "user" / f"{name}.service",
            example,
            home / ".local/share" / name,
            home / ".config" / name / "config.toml",
            home / ".config/systemd/user",
            None,
        )
    config = Path("/etc", name, "config.toml")
    units = Path("/etc/systemd/system")
    return Service(HERE / f"{name}.service", example, Path("/opt", name), config, units, name)


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def model_terms() -> dict[str, str]:
    return {
        manifest.parent.name: json.loads(manifest.read_bytes())["terms"]
        for manifest in sorted(PROJECT.glob("models/*/manifest.json"))
    }


def choose_model(chosen: str | None) -> str:
    """Show the terms, and ask unless a model is chosen: no licence is accepted by default."""
    terms = model_terms()
    for name, text in terms.items():
        print(f"{name}\n{textwrap.indent(textwrap.fill(text, 76), '    ')}\n")
    question = f"Which model ({', '.join(terms)})? "
    while chosen is None and sys.stdin.isatty():
        answer = input(question).strip().lower()
        chosen = answer if answer in terms else None
    return chosen or sys.exit(question + "Give it with --model, or to make as MODEL=NAME.")


def install_programs(folder: Path, model: str) -> None:
    """Fill a virtual environment. openSMILE is an ordinary dependency, so pip cannot omit it."""
    print(f"Installing into {folder}, for the model {model}", flush=True)
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text("utf-8"))["project"]
    needs = project["dependencies"]
    venv.create(folder, symlinks=os.name != "nt", with_pip=True)
    python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
    pip = (str(python), "-m", "pip", "--quiet")
    if model == "open":
        needs = [need for need in needs if not need.startswith("opensmile")]
        if any(folder.glob("**/site-packages/opensmile")):
            run(*pip, "uninstall", "--yes", "opensmile")
    run(*pip, "install", *needs)
    # pip builds in place, which under sudo would leave root's files in the user's checkout.
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, "project")
        shutil.copytree(PROJECT, copy, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info"))
        run(*pip, "install", "--no-deps", copy)


def configured_model(config: Path) -> str | None:
    if not config.exists():
        return None
    settings = tomllib.loads(config.read_text("utf-8-sig"))
    return next((str(value) for key, value in settings.items() if key.lower() == "model"), None)


def write_config(service: Service, model: str) -> None:
    """Start from the example. In a file that is already there, only the model may change."""
    if configured_model(service.config) == model:
        return
    text = (service.config if service.config.exists() else service.example).read_text("utf-8-sig")
    head, *tables = re.split(r"(?m)^(?=[ \t]*\[)", text, maxsplit=1)
    line = f'model = "{model}"'
    head, found = re.subn(r"""(?im)^[ \t]*model\s*=\s*(".*?"|'.*?')""", line, head)
    service.config.parent.mkdir(parents=True, exist_ok=True)
    service.config.touch(mode=0o600)
    service.config.write_text("".join(["" if found else f"{line}\n", head, *tables]), "utf-8")


def write_tokens(folder: Path) -> None:
    for token in (folder / name for name in TOKENS):
        if not token.exists():
            token.touch(mode=0o600)
            token.write_text(secrets.token_urlsafe(24) + "\n")


def start_service(service: Service) -> None:
    folder, name = service.config.parent, service.unit.name
    if service.account:
        run("systemd-sysusers", "--inline", f'u {service.account} - "Escalation Monitor"')
        if "SupplementaryGroups=audio" in service.unit.read_text():
            # Outside the unit too, so that `devices` and `check` see what the service sees.
            run("systemd-sysusers", "--inline", f"m {service.account} audio")
        shutil.chown(service.config, group=service.account)
        service.config.chmod(0o640)
        write_tokens(folder)
        scope = []
    else:
        (Path.home() / ".local/state/escalation-monitor").mkdir(0o700, parents=True, exist_ok=True)
        scope = ["--user"]
    service.units.mkdir(parents=True, exist_ok=True)
    shutil.copy(service.unit, service.units)
    log = " ".join(["journalctl", *scope, "-u", name])
    print(f"Settings: {service.config}\nLog:      {log}", flush=True)
    for action in (["daemon-reload"], ["enable", "--quiet", name], ["restart", name]):
        run("systemctl", *scope, *action)
    print("Running. With the example's settings, the dashboard is at http://127.0.0.1:8765/")
    if service.account:
        print(f"Sign in with the token that this prints: sudo cat {folder / TOKENS[0]}")


def install_service(role: str, model: str | None) -> None:
    service = service_for(role)
    if not Path("/run/systemd/system").is_dir():
        sys.exit("systemd is not running here. To install without a service, give --venv DIR.")
    if (os.geteuid() == 0) != bool(service.account):
        sys.exit(f"Install a {role} {'with' if service.account else 'without'} sudo.")
    os.umask(0o022)  # The service's account must be able to read what root installs.
    usual = "open" if role == "hub" else None
    model = choose_model(model or configured_model(service.config) or usual)
    install_programs(service.programs, model)
    write_config(service, model)
    start_service(service)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=str.lower, choices=model_terms(), help="default: ask")
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--role", choices=["device", "desktop", "hub"], default="device")
    place.add_argument("--venv", type=Path, metavar="DIR", help="install here, with no service")
    options = parser.parse_args()
    if options.venv:
        install_programs(options.venv.absolute(), choose_model(options.model))
    else:
        install_service(options.role, options.model)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"Stopped, because this failed: {' '.join(map(str, error.cmd))}")
    except tomllib.TOMLDecodeError as error:
        sys.exit(f"The installed config.toml is not TOML: {error}")
    except OSError as error:
        sys.exit(f"Stopped: {error}")
    except (EOFError, KeyboardInterrupt):
        sys.exit("\nStopped.")
