"""How a page explains a choice, and how it lets the user correct one."""

import hashlib
import json
import re
import shutil

import pytest
from conftest import HOSTILE, at_frame, click_at, overflows, point_at, read, referent
from playwright.sync_api import expect

BALL = (17, 109, 56, 148)
# Whether anything is painted on the player at a pixel of the video.
PAINTED = """([x, y]) => {
  const canvas = document.querySelector('.stage canvas'), scale = canvas.width / data.player.size.width;
  const copy = new OffscreenCanvas(1, 1).getContext('2d');
  copy.drawImage(canvas, -Math.round(x * scale), -Math.round(y * scale));
  return copy.getImageData(0, 0, 1, 1).data[3] > 0;
}"""
# The loser's largest single term is on prominence, but the cue's two terms cost it more.
OLD = [
    {"score": 0.4, "reason": "Fits best.", "terms": [["kind", -0.9], ["red", -2.0], ["prominence", -0.5]]},
    {
        "score": 0.93,
        "reason": "Lost on prominence.",
        "terms": [["kind", -0.1], ["red", -3.2], ["red", -0.3], ["prominence", -1.5]],
    },
]
NEW = [
    {"score": 0.55, "reason": "Fits best.", "total": -1.0, "terms": [["kind", -0.5], ["prominence", -0.5]]},
    {"score": 0.45, "reason": HOSTILE, "total": -1.2, "terms": [["kind", -0.3], ["prominence", -0.9]]},
]


@pytest.fixture
def judged(found, tmp_path):
    """Makes a copy of the result in which the sign and a rival, number 9 on the ball, are judged as given."""

    def made(judgements, **keys):
        folder = shutil.copytree(found, tmp_path / "out", ignore=shutil.ignore_patterns("*.html", ".ref*"))
        result, lines = read(folder / "result.json"), (folder / "trace.jsonl").read_text().splitlines()
        trace = [json.loads(line) for line in lines]
        data = [line for line in trace if line["type"] == "observation" and line["tool"] == "identify"][-1][
            "data"
        ]
        winner = next(one for one in data["candidates"] if one["picked"])
        x1, y1, x2, y2 = BALL
        counts = [180 * x1 + y1, *[y2 - y1, 180 - y2 + y1] * (x2 - x1)]
        counts[-1] += 320 * 180 - sum(counts)
        track = {"frames": [0], "masks": [{"size": [180, 320], "counts": counts}]}
        name = hashlib.sha256(json.dumps(track).encode()).hexdigest()
        (folder / "blobs" / name).write_text(json.dumps(track))
        rival = winner | {"number": 9, "label": "ball", "picked": False, "track": name}
        both = list(zip([winner, rival], judgements, strict=True))
        data["candidates"] = [one | {key: own[key] for key in ["score", "reason"]} for one, own in both]
        data["evidence"] = [{"standings": [own | {"number": one["number"]} for one, own in both]}]
        (folder / "trace.jsonl").write_text("".join(json.dumps(line) + "\n" for line in trace))
        for key in ["confidence", "close_call", "runner_up"]:
            result.pop(key, None)
        (folder / "result.json").write_text(json.dumps(result | keys))
        return folder

    return made


def flags(page):
    return page.locator(".dock code").text_content().split()[3:]


def test_the_total_that_decided_is_shown_and_agrees_with_the_reason(visit, judged):
    page = visit(referent("view", judged(OLD)))
    expect(page.locator(".contest [data-name=total]")).to_have_text(["−3.4", "−5.1"])
    loser = page.locator(".contest tr").last
    expect(loser).to_contain_text("Lost on red.")
    heat = "(nodes) => nodes.map((node) => parseFloat(node.style.getPropertyValue('--heat')) || 0)"
    kind, red, prominence = loser.locator(".heat").evaluate_all(heat)
    assert kind == 0 < prominence < red
    expect(page.locator(".layer").last).to_contain_text("Lost on red. Total −5.1, 1.7 behind")
    expect(page.locator(".legend")).to_contain_text("Prominence is how large and central")
    shown = page.locator("aside").inner_text() + page.locator(".contest").inner_text()
    assert not any(word in shown for word in ["✓", "0.93", "0.40", "chance"])
    expect(page.locator(".close-call")).to_have_count(0)


def test_a_close_call_names_and_shows_the_runner_up(visit, judged):
    folder = judged(NEW, confidence=0.52, close_call=True, runner_up=9)
    page = visit(referent("view", folder), width=360)
    expect(page.locator(".close-call")).to_contain_text("Close call. The runner-up, #9 ball,")
    expect(page.locator(".figures")).to_contain_text("confidence52%")
    expect(page.locator(".glossary dt")).to_contain_text(["Confidence", "Close call", "Candidate", "Total"])
    expect(page.locator(".layer").last).to_contain_text(f"{HOSTILE} Total −1.2, 0.2 behind")
    page.get_by_role("button", name="Show #9").click()
    at_frame(page, 0)
    assert page.evaluate(PAINTED, [36, 128]) and not overflows(page)
    assert "the runner-up is candidate 9" in referent("view", folder, "--text")


def test_an_absent_result_shows_one_probability(visit, judged):
    sure = [NEW[0] | {"score": 1.0}, NEW[1]]
    page = visit(referent("view", judged(sure, status="absent", objects=[], confidence=0.8, presence=0.1)))
    shown = page.locator(".headline").inner_text() + page.locator("aside").inner_text()
    assert re.findall(r"\d+%|presence", shown, re.IGNORECASE) == ["80%"]
    expect(page.locator(".contest th").last).to_have_text("total")


def test_rounded_terms_add_up_and_each_is_explained(visit, judged):
    def standing(*values):
        terms = list(zip(["kind", "place", 'looks "red"'], values, strict=True))
        return {"score": 0.5, "reason": "", "total": sum(values), "terms": terms}

    page = visit(referent("view", judged([standing(0.14, 0.13, 0.12), standing(-0.26, -0.27, 0.03)])))
    cells = page.locator(".contest td.cue")
    expect(cells).to_have_text(["0.2", "0.1", "0.1", "0.4", "−0.2", "−0.3", "0.0", "−0.5"])
    for words in ["Kind is", "Place is", "Each other column is one cue"]:
        expect(page.locator(".legend")).to_contain_text(words)


def test_a_double_click_is_one_edit_and_a_click_does_not_undo_a_drop(visit, judged):
    page = visit(referent("view", judged(NEW)))
    page.get_by_role("button", name="Correct", exact=True).click()
    page.get_by_role("button", name="Include").click()
    click_at(page, ".film", 0.01)
    point_at(page, ".stage", 150.5 / 320, 90.5 / 180)
    for count in [1, 2]:
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        point_at(page, ".stage", 152.5 / 320, 90.5 / 180)
    assert flags(page) == ["--include", "1=0:150,90"]
    page.get_by_label("Drop object 1").dblclick()
    click_at(page, ".stage", 0.3)
    assert flags(page) == ["--drop", "1"]
    expect(page.locator(".target")).to_contain_text("Undo the drop to correct object 1")
    page.get_by_role("button", name="Undo").click()
    assert flags(page) == ["--include", "1=0:150,90"]


def test_edits_are_previewed_undone_and_survive_a_reload(visit, judged):
    page = visit(referent("view", judged(NEW)))

    def painted():
        at_frame(page, 0)
        return [page.evaluate(PAINTED, place) for place in [[268, 40], [36, 128]]]

    page.get_by_role("button", name="Correct", exact=True).click()
    page.get_by_label("Use candidate 9 instead").click()
    assert painted() == [False, True]
    page.get_by_role("button", name="Include").click()
    expect(page.locator(".target")).to_have_text("Click what to add to object 1 stop sign")
    click_at(page, ".stage", 150.5 / 320, 90.5 / 180)
    earlier = ["--pick", "1=9", "--include", "1=0:150,90"]
    page.get_by_label("Drop object 1").click()
    assert flags(page) == ["--drop", "1"] and painted() == [False, False]
    page.reload()
    expect(page.locator(".layer").first).to_contain_text("Will be dropped")
    page.get_by_role("button", name="Undo").click()
    click_at(page, ".film", 0.01)
    assert flags(page) == earlier and painted() == [False, True]
    for _ in range(2):
        page.get_by_role("button", name="Undo").click()
    assert painted() == [True, False]
    page.get_by_label("Object to correct").select_option("")
    expect(page.locator(".target")).to_have_text("Drag a box around a new object")


def test_a_corrected_page_says_that_the_user_chose(visit, judged):
    folder = judged(NEW, confidence=0.52, close_call=True, runner_up=9)
    page = visit(referent("view", folder))
    page.get_by_role("button", name="Correct", exact=True).click()
    page.get_by_label("Use candidate 9 instead").click()
    # The copy has no list of its files, so nothing shows that they are as they were written.
    referent("fix", folder, *flags(page), "--threads", 1, "--force")
    assert not read(folder / "result.json")["close_call"]
    page.reload()
    expect(page.locator(".verdict")).to_contain_text("corrected by the user")
    expect(page.locator(".layer").first).to_contain_text("Chosen by the user. Candidate #9.")
    expect(page.locator(".layer").last).to_contain_text("Removed by the user. The agent had picked it.")
    expect(page.locator("aside .layer", has_text="Fits best")).to_have_count(0)
    expect(page.locator(".close-call, .dock:visible")).to_have_count(0)


def swipe_up(page, selector):
    """Swipes from the middle of an element, and gives how far the page has scrolled."""
    page.evaluate("scrollTo(0, 0)")
    box, touch = page.locator(selector).first.bounding_box(), page.context.new_cdp_session(page)
    x, y = box["x"] + box["width"] * 0.8, box["y"] + box["height"] / 2
    for kind, up in [("touchStart", 0), *(("touchMove", up) for up in range(30, 151, 30))]:
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y - up}]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchCancel", "touchPoints": []})
    return page.evaluate("new Promise((done) => requestAnimationFrame(() => done(scrollY)))")


def test_on_a_phone_swipes_scroll_and_hidden_buttons_take_no_taps(visit, judged):
    page = visit(referent("view", judged(NEW)), width=360, has_touch=True, is_mobile=True)
    click_at(page, ".film", 0.01)
    assert swipe_up(page, ".stage") > 50 and swipe_up(page, ".film") > 50
    expect(page.get_by_label("Play or pause")).to_have_attribute("aria-pressed", "false")
    at_frame(page, 0)
    expect(page.locator(".actions button:visible")).to_have_count(0)
    # Where Drop would be.
    page.locator(".layer").first.tap(position={"x": 295, "y": 16})
    page.get_by_role("button", name="Correct", exact=True).tap()
    page.get_by_role("button", name="Include").tap()
    assert swipe_up(page, ".stage") > 50
    expect(page.locator(".dock")).to_be_hidden()
    page.locator(".stage").tap()
    assert flags(page)[0] == "--include"
