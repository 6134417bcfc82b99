"""A run's table."""

import json
import random
import re
import runpy
import shutil

import pytest
from conftest import HOSTILE, ROOT, overflows, read, referent, run_offered
from playwright.sync_api import expect

COUNT = 2000
KINDS = ["looks", "motion", HOSTILE]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """The drawn data set, with its first expression COUNT times."""
    root = tmp_path_factory.mktemp("data")
    runpy.run_path(ROOT / "tools/full/drawn.py")["draw"](root)
    video = read(root / "meta_expressions.json")["videos"]["blue"]
    first = video["expressions"]["0"]
    video["expressions"] = {str(at): first | {"kind": KINDS[at % 3]} for at in range(COUNT)}
    video["expressions"]["7"]["exp"] = HOSTILE
    (root / "meta_expressions.json").write_text(json.dumps({"videos": {"blue": video}}))
    return root


@pytest.fixture(scope="module")
def real(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "real"
    referent("run", "mevis", data, "--limit", 1, "--assume-present", "-o", folder)
    assert not list(folder.rglob("*.html"))
    return folder


def grown(real, name, count, seed):
    """A run of `count` copies of the real item, with random scores; item N takes N seconds."""
    folder, rng, result = real.with_name(name), random.Random(seed), read(real / "items/blue_0/result.json")
    for at in range(count):
        item = folder / f"items/blue_{at}"
        item.mkdir(parents=True)
        own = {
            "seconds": {"total": at},
            "status": "found" if at % 10 else "absent",
            "usage": result["usage"] | {"cost_usd": at / 100},
        }
        (item / "result.json").write_text(json.dumps(result | own))
        for file in ["trace.jsonl", "masks.jsonl"]:
            (item / file).hardlink_to(real / "items/blue_0" / file)
    scores = {f"blue_{at}": rng.random() for at in range(count)}
    (folder / "scores.json").write_text(
        json.dumps({"items": [{"id": id, "values": {"J&F": score}} for id, score in scores.items()]})
    )
    header = read(real / "run.json")
    header["settings"]["seed"] = seed
    (folder / "run.json").write_text(json.dumps(header))
    return folder, scores


def ids(page):
    return page.locator(".item .hint").evaluate_all("(nodes) => nodes.map((node) => node.firstChild.data)")


def test_truth_lies_beside_the_prediction(visit, real, data):
    score = read(real / "scores.json")["items"][0]["values"]["J&F"]
    # As in a run that has not ended.
    (real / "scores.json").unlink()
    page = visit(referent("view", real))
    expect(page.locator("td[data-name=Score]")).to_have_text(f"{score:.2f}")
    expect(page.locator(".side canvas[data-frame]")).to_have_count(2)
    pixel = "(canvas, x) => [...canvas.getContext('2d').getImageData(x, 48, 1, 1).data]"
    truth, predicted = (page.locator(f"td[data-name={name}] canvas") for name in ["Truth", "Prediction"])
    assert truth.evaluate(pixel, 54)[1] > 100 and predicted.evaluate(pixel, 54)[0] > 100
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    expect(page.locator(".more code")).to_have_text(f"referent view {real}/items/blue_0")
    page.get_by_role("link", name="report").click()
    expect(page.get_by_role("button", name="True mask")).to_have_attribute("aria-pressed", "true")
    assert "1 finished" in referent("run", "mevis", data, "--limit", 1, "--assume-present", "-o", real)


def test_two_thousand_items_are_sorted_and_filtered(visit, real):
    folder, scores = grown(real, "large", COUNT, 1)
    (folder / "failures").mkdir()
    (folder / "failures/blue_7.json").write_text(json.dumps({"error": f"no {HOSTILE}"}))
    page, worst = visit(referent("view", folder, "--pages", 1)), sorted(scores, key=scores.get)
    tally = page.locator(".tally")
    expect(tally).to_have_text("2,000 of 2,000 items, worst first")
    assert ids(page) == ["blue_7", *worst[:29]]
    expect(page.locator(".sentence").first).to_have_text(HOSTILE)
    expect(page.locator(".note")).to_have_text(f"no {HOSTILE}")
    # What keeps it quick: the page grows only as it is scrolled.
    assert page.locator("*").count() < 2000 and not page.locator("img").count()
    page.get_by_role("button", name="Show more").scroll_into_view_if_needed()
    expect(page.locator(".row")).to_have_count(60)

    for column, first in [
        ("Score", "blue_7"),
        ("Score", worst[-1]),
        ("Cost", "blue_1999"),
        ("Time", "blue_1999"),
        ("Time", "blue_0"),
    ]:
        page.get_by_role("button", name=column).click()
        assert ids(page)[0] == first
    page.get_by_role("button", name="Status").click()
    expect(page.locator(".row .pill:first-child").nth(1)).to_have_text("absent")

    left = range(COUNT)
    for label, value, passes in [
        ("Score ≤", "0.5", lambda at: scores[f"blue_{at}"] <= 0.5),
        ("Kind", HOSTILE, lambda at: at % 3 == 2),
        ("Status", "absent", lambda at: at % 10 == 0),
        ("Cost ≥", "5", lambda at: at >= 500),
        ("Search", "BALL blue_1", lambda at: str(at).startswith("1")),
    ]:
        field, left = page.get_by_label(label, exact=True), list(filter(passes, left))
        field.select_option(value) if label in ("Kind", "Status") else field.fill(value)
        expect(tally).to_have_text(f"{len(left):,} of 2,000 items")
    assert left and set(ids(page)) == {f"blue_{at}" for at in left}


def test_two_runs_are_compared(visit, real):
    (first, before), (second, after) = grown(real, "first", 12, 1), grown(real, "second #2", 12, 2)
    page = visit(referent("view", first, second, "--pages", 2), width=360)
    assert ids(page) == sorted(before, key=lambda id: after[id] - before[id]) and not overflows(page)
    expect(page.locator(".argument")).to_have_text("seed1 → 2")
    expect(page.locator(".row").first.locator("canvas[data-frame]")).to_have_count(3)
    assert ids(page)[0] in referent("view", first, second, "--text").splitlines()[4]
    page.get_by_role("link", name="B report").click()
    expect(page.locator("h1")).to_have_text("the blue ball")


def test_what_cannot_be_viewed_is_refused(real, tmp_path):
    other = shutil.copytree(real, tmp_path / "other")
    (other / "run.json").write_text(json.dumps(read(real / "run.json") | {"sentences": "0"}))
    for arguments, cause in [
        ([tmp_path], "holds no result"),
        ([tmp_path / "missing"], "missing"),
        ([real, tmp_path], "is not a run"),
        ([real, other], "other data"),
        ([real, "--root", tmp_path], "holds no split"),
        ([real, "-o", real / "run.json"], ".html"),
    ]:
        assert cause in referent("view", *arguments, code=2)


def test_failures_lead_and_link_to_their_traces_and_back_keeps_the_table(visit, real):
    folder, scores = grown(real, "failing", 12, 3)
    item = folder / "items/blue_11"
    (item / "result.json").unlink()
    (item / ".partial").mkdir()
    (item / "trace.jsonl").rename(item / ".partial/trace.jsonl")
    (folder / "failures").mkdir()
    (folder / "failures/blue_11.json").write_text(json.dumps({"error": "the server is down"}))
    kept = [one for one in read(folder / "scores.json")["items"] if one["id"] != "blue_11"]
    (folder / "scores.json").write_text(json.dumps({"items": kept}))
    page = visit(referent("view", folder, "--pages", 0))
    for column in ["Status", "Score"]:
        page.get_by_role("button", name=column).click()
        assert ids(page)[0] == "blue_11"
    page.get_by_role("button", name="Score").click()
    page.get_by_label("Search").fill("blue_1")
    before = ids(page)
    assert before == [*sorted(["blue_1", "blue_10"], key=scores.get, reverse=True), "blue_11"]
    page.locator(".opener button").last.click()
    assert run_offered(page.locator(".more code")) == str(item / ".partial/unfinished.html")
    page.get_by_role("link", name="trace").click()
    expect(page.locator(".step h3").first).to_have_text("plan")
    page.go_back()
    expect(page.get_by_label("Search")).to_have_value("blue_1")
    assert ids(page) == before


def test_a_failure_without_a_trace_offers_no_command(visit, real):
    folder, _ = grown(real, "traceless", 1, 3)
    (folder / "failures").mkdir()
    (folder / "failures/blue_5.json").write_text(json.dumps({"error": "no video"}))
    page = visit(referent("view", folder, "--pages", 0))
    page.locator(".opener button").first.click()
    expect(page.locator(".more")).to_contain_text("It left no trace")
    expect(page.locator(".more code")).to_have_count(0)


@pytest.mark.parametrize("width", [1280, 360])
def test_back_keeps_the_place_in_a_long_table(visit, real, width):
    folder, scores = grown(real, f"long {width}", 100, 4)
    id = sorted(scores, key=scores.get)[70]
    referent("view", folder / "items" / id)
    page = visit(referent("view", folder, "--pages", 0), width=width)
    for count in [60, 90]:
        page.locator(".row").last.scroll_into_view_if_needed()
        expect(page.locator(".row")).to_have_count(count)
    link = page.get_by_role("link", name="report")
    link.scroll_into_view_if_needed()
    before = link.bounding_box()["y"]
    link.click()
    expect(page.locator(".masthead")).to_contain_text(id)
    page.go_back()
    assert link.bounding_box()["y"] == pytest.approx(before, abs=2)


def test_a_correction_is_marked_and_scored_apart(visit, data, tmp_path):
    folder = tmp_path / "run"
    referent("run", "mevis", data, "--limit", 1, "--assume-present", "-o", folder)
    before = read(folder / "scores.json")
    score = before["items"][0]["values"]["J&F"]
    page = visit(referent("view", folder))
    page.get_by_role("link", name="report").click()
    expect(page.locator(".masthead")).to_contain_text("blue_0")
    expect(page.locator(".figures")).to_contain_text(f"J&F{score:.2f}")

    referent("fix", folder / "items/blue_0", "--label", "1=ball")
    referent("fix", folder / "items/blue_0", "--drop", 1)
    page.reload()
    expect(page.get_by_role("button", name="True mask")).to_be_visible()
    expect(page.locator(".figures")).to_contain_text(f"J&F0.00before corrections{score:.2f}")
    totals = read(folder / "scores.json")["scores"]
    assert totals["uncorrected J&F"] == pytest.approx(before["scores"]["J&F"]) and totals["J&F"] == 0 < score
    assert "corrections to: blue_0" in referent("score", "mevis", data, folder)

    referent("view", folder)
    page.get_by_role("link", name="run", exact=True).click()
    expect(page.locator(".row .pill")).to_have_text(["absent", "corrected"])
    expect(page.locator("td[data-name=Score]")).to_have_text(f"0.00was {score:.2f}")
    expect(page.locator(".figures")).to_contain_text("uncorrected J&F")
    page.get_by_text("What the terms mean").click()
    expect(page.locator(".glossary dt")).to_contain_text(["Score", "J", "F", "J&F", "Corrected"])


def test_a_comparison_says_which_time_came_from_the_cache(visit, data, tmp_path):
    for name in ["cold", "warm"]:
        referent("run", "mevis", data, "--limit", 2, "--cache", tmp_path / "cache", "-o", tmp_path / name)
    page = visit(referent("view", tmp_path / "cold", tmp_path / "warm", "--pages", 0))
    expect(page.locator(".notice")).to_have_text(
        [re.compile("^warm: . of 2 items reused work from the cache")]
    )
    cold, warm = page.locator(".row", has_text="blue_0").locator("td[data-name=Time] p").all_text_contents()
    assert "cached" in warm and "cached" not in cold


def listed(real, name, data):
    """Three copies of the real item as a run without truth, whose videos were under `data`."""
    folder, _ = grown(real, name, 3, 1)
    (folder / "scores.json").unlink()
    (folder / "run.json").write_text(json.dumps(read(folder / "run.json") | {"dataset": "list"}))
    for trace in folder.glob("items/*/trace.jsonl"):
        text = trace.read_text().replace(str(data), "/moved/away")
        trace.unlink()
        trace.write_text(text)
    return folder


def test_without_truth_the_least_confident_come_first(visit, real, data):
    folder = listed(real, "unsure", data)
    for at, confidence in enumerate([0.9, 0.4, 0.8]):
        path = folder / f"items/blue_{at}/result.json"
        path.write_text(json.dumps(read(path) | {"confidence": confidence, "close_call": confidence < 0.7}))
    page = visit(referent("view", folder), width=360)
    expect(page.locator(".tally")).to_have_text("3 of 3 items, least confident first")
    expect(page.locator("td[data-name=Confidence]")).to_have_text(["40%", "80%", "90%"])
    assert not overflows(page)
    for _ in range(2):
        page.get_by_role("button", name="Confidence").click()
    assert ids(page) == ["blue_0", "blue_2", "blue_1"]
    page.get_by_label("Status", exact=True).select_option("close call")
    assert ids(page) == ["blue_1"] and "found, close call  0.40" in referent("view", folder, "--text")


def test_root_finds_moved_videos(visit, real, data):
    folder = listed(real, "moved", data)
    expect(visit(referent("view", folder)).locator(".side canvas, .item a")).to_have_count(0)
    page = visit(referent("view", folder, "--root", data, "--pages", 1))
    expect(page.locator(".side canvas[data-frame]")).to_have_count(3)
    page.get_by_role("link", name="report").click()
    expect(page.locator("video")).to_be_visible()
    page.go_back()
    page.locator(".opener button").last.click()
    assert "/data" not in page.locator("#data").text_content()
    expect(visit(run_offered(page.locator(".more code"))).locator("video")).to_be_visible()


def test_runs_without_truth_are_compared_by_overlap(visit, real, data):
    first, second = listed(real, "one", data), listed(real, "other", data)
    masks = second / "items/blue_2/masks.jsonl"
    rows = [json.loads(line) for line in masks.read_text().splitlines()]
    rows[0]["rle"]["counts"] = [128 * 96]
    masks.unlink()
    masks.write_text("".join(json.dumps(row) + "\n" for row in rows))
    page = visit(referent("view", first, second))
    expect(page.locator("td[data-name=Overlap]")).to_have_text(["0.50", "1.00", "1.00"])
    expect(page.locator(".agreement")).to_contain_text("0.83")
    assert ids(page)[0] == "blue_2" and "0.500" in referent("view", first, second, "--text")
