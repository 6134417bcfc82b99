"""maturin's build, with the `referent` command beside the module: maturin itself packs one or the other."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

import maturin

# What is here is installed on the PATH. `data` in pyproject.toml names its parent.
SCRIPTS = Path("python/data/scripts")

os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"


def empty_scripts() -> None:
    shutil.rmtree(SCRIPTS, ignore_errors=True)
    SCRIPTS.mkdir(parents=True)


def build_command() -> None:
    if not shutil.which("cargo"):
        raise SystemExit("referent is built with Rust 1.92 or later, but cargo is not on the PATH")
    flags = ["--release", "--locked", "--bin", "referent", "--message-format", "json-render-diagnostics"]
    built = subprocess.run(["cargo", "build", *flags], stdout=subprocess.PIPE, check=False)
    if built.returncode:
        raise SystemExit("referent could not be built; docs/python.md lists what the build needs")
    empty_scripts()
    for message in map(json.loads, built.stdout.splitlines()):
        if message.get("executable"):
            shutil.copy(message["executable"], SCRIPTS)


def build_wheel(*arguments: Any, **options: Any) -> str:
    build_command()
    return str(maturin.build_wheel(*arguments, **options))


def build_editable(*arguments: Any, **options: Any) -> str:
    build_command()
    return str(maturin.build_editable(*arguments, **options))


def build_sdist(*arguments: Any, **options: Any) -> str:
    empty_scripts()
    return str(maturin.build_sdist(*arguments, **options))
