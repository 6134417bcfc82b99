"""Pages that the real command wrote, opened from file:// in headless Chromium."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[2]
BINARY = os.environ.get("REFERENT_BINARY", ROOT / "target/release/referent")
FRAMES = ROOT / "tests/data/references/frames"
SENTENCE = "the stop sign"
HOSTILE = "</script><img src=x onerror=alert(1)>"


def referent(*arguments, code=0):
    """The standard output of a command that ends with `code`, or its error line."""
    own = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("REFERENT_") or name in ("REFERENT_HOME", "REFERENT_CACHE")
    }
    done = subprocess.run(
        [BINARY, *map(str, arguments), "--quiet"],
        env=own | {"REFERENT_CONFIG": os.devnull},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == code, done.stderr
    return (done.stderr if code else done.stdout).rstrip("\n")


def run_offered(code, **placeholders):
    """Runs the command that a page shows in the element `code`."""
    program, *words = shlex.split(code.text_content())
    assert program == "referent"
    return referent(*(placeholders.get(word, word) for word in words))


def read(path):
    return json.loads(path.read_text())


def events(folder, kind):
    lines = map(json.loads, (folder / "trace.jsonl").read_text().splitlines())
    return [line for line in lines if line["type"] == kind]


@pytest.fixture(scope="session")
def browser():
    program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    assert program, "install chromium, or name a build of it in CHROMIUM"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def visit(browser):
    """Opens a page. A test fails if one logs an error, shows an alert or asks for anything but itself."""
    faults, contexts = [], []

    def opened(path, width=1280, **options):
        contexts.append(
            browser.new_context(viewport={"width": width, "height": 900}, reduced_motion="reduce", **options)
        )
        page = contexts[-1].new_page()
        page.set_default_timeout(10_000)
        page.on(
            "console", lambda message: message.type in ("error", "warning") and faults.append(message.text)
        )
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: is_own(request) or faults.append(request.url))
        page.goto(Path(path).as_uri())
        return page

    def is_own(request):
        return request.url.startswith("file:" if request.is_navigation_request() else ("blob:", "data:"))

    yield opened
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture(scope="session")
def found(tmp_path_factory):
    folder = tmp_path_factory.mktemp("found") / "out"
    referent("segment", FRAMES, SENTENCE, "--plan", "fixed", "-o", folder)
    return folder


def at_frame(page, frame):
    expect(page.locator(".readout")).to_contain_text(f"frame {frame}")
    expect(page.locator(".stage canvas")).to_have_attribute("data-frame", str(frame))


def point_at(page, selector, x, y=0.5):
    box = page.locator(selector).first.bounding_box()
    page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])


def click_at(page, selector, x, y=0.5):
    page.locator(selector).first.scroll_into_view_if_needed()
    point_at(page, selector, x, y)
    page.mouse.down()
    page.mouse.up()


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
