"""Playing: the keyboard, spans and sound."""

import base64
import json
import shutil
import subprocess

from conftest import FRAMES, at_frame, read, referent
from playwright.sync_api import expect


def test_space_plays_after_any_click_but_presses_what_was_tabbed_to(visit, found):
    page = visit(found / "report.html")
    play, masks = page.get_by_label("Play or pause"), page.get_by_role("button", name="Masks", exact=True)
    for clicked in [page.locator(".layer > button").first, page.locator("summary").first, masks]:
        clicked.click()
        was = masks.get_attribute("aria-pressed")
        for state in ["true", "false"]:
            page.keyboard.press("Space")
            expect(play).to_have_attribute("aria-pressed", state)
            expect(masks).to_have_attribute("aria-pressed", was)
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    expect(page.locator(".fixing")).to_be_visible()


def test_a_span_plays_from_its_start_to_its_end(visit, found, tmp_path):
    folder = shutil.copytree(found, tmp_path / "out", ignore=shutil.ignore_patterns("*.html"))
    span = {"start_s": 0.08, "end_s": 0.28, "note": "It is red."}
    (folder / "result.json").write_text(json.dumps(read(folder / "result.json") | {"evidence": [span]}))
    page = visit(referent("view", folder))
    expect(page.locator(".film canvas[data-frame]")).to_have_count(9)
    page.evaluate("player.video.addEventListener('play', () => (window.startedAt = player.frame))")
    page.get_by_role("button", name="It is red.").click()
    at_frame(page, 6)
    expect(page.get_by_label("Play or pause")).to_have_attribute("aria-pressed", "false")
    assert page.evaluate("startedAt") == 2


def test_sound_is_muted_or_left_out(visit, tmp_path):
    def has_sound(page):
        is_in_clip = b"mp4a" in base64.b64decode(page.evaluate("data.player.clip.mp4"))
        assert is_in_clip == bool(page.get_by_label("Mute").count())
        return is_in_clip

    tone = tmp_path / "tone.wav"
    subprocess.run(["ffmpeg", "-v", "error", "-f", "lavfi", "-i", "sine=d=0.36", tone], check=True)
    for name, flags in [("loud", []), ("quiet", ["--no-audio"])]:
        referent("track", FRAMES, "--audio", tone, "--point", "0:268,40", "-o", tmp_path / name, *flags)
    page = visit(tmp_path / "loud/report.html")
    page.get_by_label("Mute").click()
    expect(page.get_by_label("Mute")).to_have_attribute("aria-pressed", "true")
    assert has_sound(page) and page.evaluate("document.querySelector('.stage video').muted")
    assert not has_sound(visit(tmp_path / "quiet/report.html"))
    assert not has_sound(visit(referent("view", tmp_path / "loud", "--no-audio")))
