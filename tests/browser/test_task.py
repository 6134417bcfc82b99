"""A task's page."""

import base64
import http.server
import json
import re
import shlex
import shutil
import subprocess
import threading

import pytest
from conftest import (
    FRAMES,
    HOSTILE,
    SENTENCE,
    at_frame,
    click_at,
    events,
    overflows,
    point_at,
    read,
    referent,
    run_offered,
)
from playwright.sync_api import expect

# The box around what is painted on the player, in the video's pixels. Labels are opaque and tints are not.
TINTED = """() => {
  const canvas = document.querySelector('.stage canvas'), copy = new OffscreenCanvas(canvas.width, canvas.height).getContext('2d');
  copy.drawImage(canvas, 0, 0);
  const pixels = copy.getImageData(0, 0, canvas.width, canvas.height).data, box = [1e9, 1e9, 0, 0];
  const isTint = (at) => pixels[4 * at + 3] === 92;
  for (let at = 0; at < pixels.length / 4; at++) {
    if (!isTint(at) || !isTint(at + 1) || !isTint(at + canvas.width)) continue;
    const x = at % canvas.width, y = Math.floor(at / canvas.width);
    box.splice(0, 4, Math.min(box[0], x), Math.min(box[1], y), Math.max(box[2], x + 2), Math.max(box[3], y + 2));
  }
  return box[2] ? box.map((corner) => corner * data.player.size.width / canvas.width) : null;
}"""
# Which of some pictures the video element shows.
ON_SHOW = """async (sources) => {
  const pixels = (picture) => {
    const context = new OffscreenCanvas(160, 90).getContext('2d');
    context.drawImage(picture, 0, 0, 160, 90);
    return context.getImageData(0, 0, 160, 90).data;
  };
  const shown = pixels(document.querySelector('.stage video'));
  const errors = await Promise.all(sources.map(async (src) => {
    const image = Object.assign(new Image(), { src });
    await image.decode();
    return pixels(image).reduce((sum, value, at) => sum + (value - shown[at]) ** 2, 0);
  }));
  return errors.indexOf(Math.min(...errors));
}"""


@pytest.fixture
def copy(found, tmp_path):
    return shutil.copytree(
        found, tmp_path / "it's $(a) \\ `b` #%41?", ignore=shutil.ignore_patterns("*.html")
    )


def test_seeking_shows_each_frame_with_its_own_mask(visit, found):
    page, boxes = visit(found / "report.html"), read(found / "result.json")["objects"][0]["boxes"]
    expect(page.locator("h1")).to_have_text(SENTENCE)
    expect(page.locator(".film canvas[data-frame]")).to_have_count(9)
    sources = [
        "data:image/png;base64," + base64.b64encode(path.read_bytes()).decode()
        for path in sorted(FRAMES.iterdir())
    ]
    for frame, lane in [(8, ".film"), (0, ".chart"), (4, ".film")]:
        click_at(page, lane, (frame + 0.5) / 9)
        at_frame(page, frame)
        assert page.evaluate(ON_SHOW, sources) == frame
        assert page.evaluate(TINTED) == pytest.approx(boxes[str(frame)], abs=2)
    for key, frame in [("ArrowRight", 5), ("ArrowLeft", 4), ("Shift+ArrowLeft", 0)]:
        page.keyboard.press(key)
        at_frame(page, frame)
    page.keyboard.press("Space")
    expect(page.locator(".readout")).not_to_contain_text("frame 0")
    page.keyboard.press("Space")
    expect(page.get_by_label("Play or pause")).to_have_attribute("aria-pressed", "false")


def test_masks_are_toggled(visit, found):
    page = visit(found / "report.html")
    expect(page.locator(".film canvas[data-frame]")).to_have_count(9)
    for toggle in [
        page.get_by_role("button", name="Masks", exact=True).click,
        page.locator(".layer > button").first.click,
        lambda: page.keyboard.press("m"),
        lambda: page.keyboard.press("1"),
    ]:
        toggle()
        # The picture is drawn again on the next animation frame.
        page.wait_for_function(f"() => !({TINTED})()")
        toggle()
        page.wait_for_function(TINTED)


def test_steps_show_what_the_model_saw_and_said(visit, tmp_path):
    # Of the embedded models, only the one that answers open questions is sent pictures.
    found = tmp_path / "out"
    referent("ask", FRAMES, "What is the weather like?", "-o", found)
    page, actions = visit(found / "report.html"), events(found, "action")
    names = ["plan", *(action["tool"].replace("_", " ") for action in actions)]
    expect(page.locator(".planned:not(.none)")).to_have_count(len(events(found, "plan")[0]["tools"]))
    for name in names:
        page.keyboard.press("j")
        expect(page.locator(".step[aria-current=step] h3")).to_have_text(name)
        expect(page.locator(".step[aria-current=step] > header")).to_be_in_viewport()
    page.keyboard.press("k")
    expect(page.locator(".stop[aria-current=step] b")).to_have_text(names[-2])
    assert page.locator(".thought").all_text_contents()[-len(actions) :] == [
        event["text"] for event in events(found, "thought")
    ]

    for call, node in zip(events(found, "model_call"), page.locator(".call").all(), strict=True):
        node.locator("summary").click()
        expect(node.locator(".message")).to_have_count(len(call["request"]) + 1)
        *texts, reply = node.locator(".message pre").all_text_contents()
        assert (texts, json.loads(reply)) == (
            [part["text"] for part in call["request"] if part["text"]],
            call["reply"],
        )
        seen = [(found / "blobs" / part["image"]).read_bytes() for part in call["request"] if "image" in part]
        assert [
            base64.b64decode(image.get_attribute("src").split(",")[1])
            for image in node.locator(".message img").all()
        ] == seen
    page.get_by_label("Enlarge the picture").first.click()
    expect(page.locator("dialog img")).to_be_visible()


def test_each_candidate_has_its_facts_and_its_reason(visit, found):
    page = visit(found / "report.html")
    judged = next(event for event in events(found, "observation") if event["tool"] == "identify")
    for candidate in judged["data"]["candidates"]:
        row = page.locator(".contest tr", has_text=f"#{candidate['number']} ").first
        expect(row).to_contain_text(candidate["facts"])
        expect(row).to_contain_text(candidate["reason"])


def test_themes_and_narrow_screens(visit, found):
    def brightness(page):
        return int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0])

    page = visit(found / "report.html", width=340, color_scheme="dark")
    assert not overflows(page) and brightness(page) < 50
    page.get_by_label("Light or dark").click()
    assert brightness(page) > 200


def test_corrections_reach_a_shell_word_for_word(visit, copy):
    result = read(copy / "result.json")
    result["objects"][0]["candidate"] = 99
    (copy / "result.json").write_text(json.dumps(result))
    page, (width, height) = (
        visit(referent("view", copy)),
        (result["video"][key] for key in ["width", "height"]),
    )
    click_at(page, ".film", 2.5 / 9)
    page.get_by_role("button", name="Correct", exact=True).click()
    page.get_by_label("Use candidate 1 instead").click()
    for tool, x, y in [("Include", 40, 30), ("Exclude", 200, 100)]:
        page.get_by_role("button", name=tool).click()
        click_at(page, ".stage", (x + 0.5) / width, (y + 0.5) / height)
    page.get_by_label("Object to correct").select_option("")
    point_at(page, ".stage", 90 / width, 80 / height)
    page.mouse.down()
    point_at(page, ".stage", -0.01, 20 / height)
    page.mouse.up()

    def words():
        line = 'referent() { printf "%s\\n" "$@"; }; ' + page.locator(".dock code").text_content()
        return subprocess.run(
            ["sh", "-c", line], capture_output=True, text=True, check=True
        ).stdout.splitlines()

    marks = ["--pick", "1=1", "--include", "1=2:40,30", "--exclude", "1=2:200,100"]
    assert words() == ["fix", str(copy), *marks, "--box", "2:0,20,90,80"]
    page.get_by_role("button", name="Undo").click()
    assert words()[2:] == marks
    page.get_by_label("Drop object 1").click()
    page.get_by_label("Add candidate 1", exact=True).click()
    assert words()[2:] == ["--drop", "1", "--add", "1"]
    page.get_by_role("button", name="Copy").click()
    expect(page.locator(".dock .primary")).to_have_text("Copied")


def test_a_trace_cut_mid_line_still_opens(visit, copy):
    (copy / "result.json").unlink()
    trace = (copy / "trace.jsonl").read_text()
    (copy / "trace.jsonl").write_text(trace[: trace.index('"candidates"')])
    page = visit(referent("view", copy))
    expect(page.locator(".verdict .pill")).to_have_text("unfinished")
    expect(page.locator(".notice")).to_contain_text("cut short")
    expect(page.locator(".step h3").last).to_have_text("identify")
    expect(page.locator(".stop.skipped").last).to_have_text("not reached")
    expect(page.locator(".film canvas[data-frame]")).to_have_count(9)
    assert "action   identify" in referent("view", copy, "--text")
    (copy / "trace.jsonl").write_text(trace[:20])
    expect(visit(referent("view", copy)).locator(".notice").first).to_contain_text("Line 1")


def test_a_moved_video_costs_only_the_picture(visit, copy, tmp_path):
    trace = copy / "trace.jsonl"
    trace.write_text(trace.read_text().replace(str(FRAMES), f"{tmp_path}/{HOSTILE}"))
    page = visit(referent("view", copy))
    expect(page.locator(".notice")).to_contain_text(HOSTILE.rpartition("/")[2])
    assert tmp_path.name not in page.locator("#data").text_content()
    assert page.evaluate(TINTED) and not page.locator("video").count()
    other = shutil.copytree(FRAMES, tmp_path / "other")
    shutil.copy(other / "0.png", other / "1.png")
    assert "not the video" in referent("view", copy, "--video", other, code=2)
    page = visit(run_offered(page.locator(".remedy code"), FILE=FRAMES))
    expect(page.locator("video")).to_be_visible()
    page.get_by_role("button", name="Correct", exact=True).click()
    page.get_by_label("Drop object 1").click()
    # The copy has no list of its files, so nothing shows that they are as they were written.
    assert referent(*shlex.split(page.locator(".dock code").text_content())[1:], "--force").startswith(
        "absent"
    )


def test_other_tasks_and_unknown_tools_are_shown(visit, copy):
    def span(start, end, **more):
        return {"start_s": start, "end_s": end, **more}

    heard = {
        "sounds": [span(0.0, 0.1, labels=[{"label": "bark"}]), span(0.2, 0.3, label="horn")],
        "speech": [span(0.1, 0.2, text="Stop!")],
    }
    with (copy / "trace.jsonl").open("a") as trace:
        for step, tool, data in [
            (20, "audio", heard),
            (21, "smell", {"scents": [{"name": HOSTILE, "strength": 3}]}),
        ]:
            print(
                json.dumps({"type": "action", "step": step, "tool": tool, "arguments": {"deep": [{"a": 1}]}}),
                file=trace,
            )
            print(
                json.dumps(
                    {"type": "observation", "step": step, "tool": tool, "text": "Done.", "data": data}
                ),
                file=trace,
            )
        print(json.dumps({"type": "dream", "step": 21, "of": "sheep"}), file=trace)
    result = read(copy / "result.json") | {
        "query": {"text": "What is it?", "options": ["a sign", "a dog"]},
        "status": "answered",
        "answer": "a sign",
        "option": 0,
        "evidence": [span(0.28, 0.32, note="It is red.")],
        "segments": [span(0.0, 0.2, label="waving", score=0.5)],
        "points": [{"id": 1, "track": [[10, 10, frame < 3] for frame in range(9)]}],
    }
    (copy / "result.json").write_text(json.dumps(result))
    page = visit(referent("view", copy))
    expect(page.locator(".option.chosen")).to_contain_text("a sign")
    expect(page.locator("aside")).to_contain_text("Visible 33%")
    assert {"bark", "horn", "speech", "evidence", "waving"} < set(
        page.locator(".lane > span").all_text_contents()
    )
    click_at(page, ".lane:has-text('horn') i", 0.6)
    at_frame(page, 6)
    page.get_by_role("button", name="It is red.").click()
    at_frame(page, 7)
    last = page.locator(".step").last
    last.get_by_text("Data").click()
    expect(last.locator("td").first).to_have_text(HOSTILE)
    expect(last).to_contain_text("sheep")


def test_markup_stays_text_in_a_failed_task(visit, tmp_path):
    replies = [
        {"selector": 'one "stop sign"', "thought": HOSTILE},
        {"thought": HOSTILE, "tool": HOSTILE, "arguments": {HOSTILE: HOSTILE}},
    ]

    class Model(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200 if replies else 401)
            self.end_headers()
            choices = replies and [
                {"message": {"content": json.dumps(replies.pop(0))}, "finish_reason": "stop"}
            ]
            self.wfile.write(
                json.dumps({"choices": choices} if choices else {"error": {"message": HOSTILE}}).encode()
            )

    video = tmp_path / f"{HOSTILE}.png"
    video.parent.mkdir()
    shutil.copy(FRAMES / "0.png", video)
    with http.server.HTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        flags = [
            "--model",
            HOSTILE,
            "--base-url",
            f"http://127.0.0.1:{server.server_port}",
            "-o",
            tmp_path / "out",
        ]
        referent("segment", video, f"the {HOSTILE}", *flags, code=1)
        server.shutdown()
    page = visit(referent("view", tmp_path / "out"))
    for summary in page.locator("summary").all():
        summary.click()
    expect(page.locator(".verdict .pill")).to_have_text("failed")
    expect(page.locator(".crumb").last).to_have_text(video.name)
    for selector in [
        "h1",
        ".thought",
        ".reply",
        ".model",
        ".step h3",
        ".argument",
        ".message pre",
        ".notice.bad",
    ]:
        expect(page.locator(selector).last).to_contain_text(
            HOSTILE if selector != ".message pre" else "onerror"
        )
    assert (page.locator("img:not([src^='data:image/'])").count(), page.locator("script").count()) == (0, 2)


def test_the_report_needs_no_other_output(visit, tmp_path):
    referent(
        "track",
        FRAMES,
        "--box",
        "0:230,10,306,86",
        "--from",
        "0",
        "--to",
        "0.08",
        "--outputs",
        "report",
        "-o",
        tmp_path,
    )
    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == ["report.html", "result.json"]
    page = visit(tmp_path / "report.html")
    expect(page.locator("h1")).to_have_text("Follow 1 box")
    expect(page.locator(".film canvas[data-frame]")).to_have_count(2)
    assert page.evaluate(TINTED)
