"""How well `run` does the Perception Test's tasks on small sets made from real footage, beside baselines.

A set is built, run, given its baseline and reported; name steps to do only those. A run that was cut short
goes on where it stopped. Other flags, such as --sound-tagger DIR or --shard I/N, are passed to `referent run`.
"""

import argparse
import json
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import product
import question_sets
import tracking_sets
from clips import WORK
from footage import Json, annotations, video_path

STEPS = ("build", "run", "baseline", "report")
BLIND = ("--without", "inspect,count,compare,locate,coarse_search,fine_search,audio")
TASKS = {
    "mc-qa": "mc_question",
    "grounded-qa": "grounded_question",
    "object-tracking": "object_tracking",
    "point-tracking": "point_tracking",
    "action-localisation": "action_localisation",
    "sound-localisation": "sound_localisation",
}


@dataclass(frozen=True)
class Trial:
    """One dataset's run on one set."""

    dataset: str
    data: Path
    folder: Path

    def truth(self) -> Json:
        return annotations(self.data, TASKS[self.dataset])

    def predictions(self, name: str) -> Path:
        return self.folder / name / "predictions" / f"{TASKS[self.dataset]}_valid_results.json"

    def run(self, name: str, *flags: object) -> None:
        done = product.referent("run", self.dataset, self.data, "-o", self.folder / name, *flags, timed=True)
        embedding = done.network_seconds().get("siglip-image", [])
        with (self.folder / f"{name}.jsonl").open("a") as log:
            print(json.dumps({"peak_mib": done.peak_mib, "embedding": embedding}), file=log)

    def guess(self, name: str, guess: Callable[[Json], object]) -> None:
        """Writes a baseline's predictions, given each video's annotations."""
        self.predictions(name).parent.mkdir(parents=True, exist_ok=True)
        self.predictions(name).write_text(
            json.dumps({key: guess(video) for key, video in self.truth().items()})
        )

    def scores(self, name: str) -> Json:
        return dict(product.referent("score", self.dataset, self.data, self.predictions(name).parent).json())


def _held(track: Json, frames: int) -> Json:
    boxes = track["bounding_boxes"][:1] * frames
    return {"id": track["id"], "score": 1, "frame_ids": list(range(frames)), "bounding_boxes": boxes}


def still_boxes(video: Json) -> list[Json]:
    return [_held(track, video["metadata"]["num_frames"]) for track in video["object_tracking"]]


def still_answers(video: Json) -> Json:
    tracks = still_boxes(video)
    return {asked["id"]: [tracks[at] for at in asked["answers"]] for asked in video["grounded_question"]}


def still_points(video: Json) -> list[Json]:
    frames = range(video["metadata"]["num_frames"])
    return [
        track | {"frame_ids": list(frames), "points": [axis[:1] * len(frames) for axis in track["points"]]}
        for track in video["point_tracking"]
    ]


def baseline(trial: Trial, flags: Sequence[str]) -> None:
    task = TASKS[trial.dataset]

    def whole_video(video: Json) -> list[Json]:
        span = [0, video["metadata"]["num_frames"] / video["metadata"]["frame_rate"]]
        return [{"label": event["label_id"], "score": 1, "timestamps": span} for event in video[task]]

    def opencv(video: Json) -> list[Json]:
        return tracking_sets.lucas_kanade(video_path(trial.data, video["metadata"]["video_id"]), video[task])

    match trial.dataset:
        case "mc-qa":
            trial.run("no-video", *flags, *BLIND)
        case "grounded-qa":
            trial.guess("held-still", still_answers)
        case "object-tracking":
            trial.guess("held-still", still_boxes)
        case "point-tracking":
            trial.guess("held-still", still_points)
            trial.guess("opencv", opencv)
        case _:
            trial.guess("whole-video", whole_video)


def with_occlusion(trial: Trial, name: str) -> Json:
    """TAP-Vid's measures. Unlike the official scorer, they let a tracker say that a point is hidden."""
    predicted, jaccards, agreements = json.loads(trial.predictions(name).read_text()), [], []
    for key, video in trial.truth().items():
        given = predicted[key]["point_tracking"] if isinstance(predicted[key], dict) else predicted[key]
        places = np.full((2, len(given), video["metadata"]["num_frames"], 2), np.nan)
        for side, tracks in zip(places, (video["point_tracking"], given), strict=True):
            for track in tracks:
                side[track["id"], track["frame_ids"]] = np.transpose(track["points"]) * 256
        true, ours = ~np.isnan(places[:, :, 1:, 0])
        errors = np.linalg.norm(places[0, :, 1:] - places[1, :, 1:], axis=-1)
        hits = np.array([np.count_nonzero(errors < within) for within in (1, 2, 4, 8, 16)])
        jaccards.append(np.mean(hits / (true.sum() + ours.sum() - hits)))
        agreements.append(np.mean(true == ours))
    return {"AJ with occlusion": np.mean(jaccards), "occlusion accuracy": np.mean(agreements)}


def located(trial: Trial, name: str) -> Json:
    """How many events the best span of their class overlaps with a temporal IoU of at least 0.3."""
    predicted, count = json.loads(trial.predictions(name).read_text()), 0
    for key, video in trial.truth().items():
        spans = predicted[key]["action_localisation"] if isinstance(predicted[key], dict) else predicted[key]
        for event in video["action_localisation"]:
            if ours := [span for span in spans if int(span["label"]) == event["label_id"]]:
                best = max(ours, key=lambda span: float(span["score"]))["timestamps"]
                starts, ends = zip(best, np.divide(event["timestamps"], 1e6), strict=True)
                count += int((min(ends) - max(starts)) / (max(ends) - min(starts)) >= 0.3)
    return {"located": count}


def report(trial: Trial, is_hour: bool) -> None:
    names = [path.name for path in sorted(trial.folder.glob("*/")) if path.is_dir()]
    columns = {name: trial.scores(name) for name in sorted(names, key=lambda name: name != "product")}
    for name, scores in columns.items():
        if trial.dataset == "point-tracking":
            scores |= with_occlusion(trial, name)
        if is_hour and trial.dataset == "action-localisation":
            scores |= located(trial, name)
    print(f"\n{trial.dataset:28}" + "".join(f"{name:>13}" for name in columns))
    for key in next(iter(columns.values()), {}):
        if not key.startswith("moving/"):
            print(f"{key:28}" + "".join(f"{scores[key]:13.3g}" for scores in columns.values()))
    if "product" in columns and trial.dataset == "mc-qa":
        given = json.loads(trial.predictions("product").read_text())
        for key, video in trial.truth().items():
            for answer in given.get(key, []):
                if (asked := video["mc_question"][answer["id"]])["answer_id"] != answer["answer_id"]:
                    print(f"wrong: {key}_{asked['id']}  {asked['question']}  =>  {answer['answer']}")


def report_index(trials: Sequence[Trial]) -> None:
    """What the hour cost. The runs share a cache that began empty, so only the first item should index."""
    logs = [log for trial in trials for log in trial.folder.glob("product.jsonl")]
    turns = [json.loads(line) for log in logs for line in log.read_text().splitlines()]
    results = [path for trial in trials for path in sorted(trial.folder.glob("product/items/*/result.json"))]
    stages = [json.loads(path.read_text())["seconds"] for path in results]
    if embedding := [seconds for turn in turns for seconds in turn["embedding"]]:
        print(f"\nPeak memory: {max(turn['peak_mib'] for turn in turns):.0f} MiB")
        print(f"Embedding one frame a second would take {3600 * np.median(embedding):.0f} s")
        print(f"Frames embedded by each command: {[len(turn['embedding']) for turn in turns]}")
        print(
            "Seconds of indexing for each item:",
            *(f"{it['shots'] + it.get('indexing', 0):.1f}" for it in stages),
        )
        print("Seconds in all for each item:", *(f"{it['total']:.1f}" for it in stages))


# Each set's builder, and the datasets that are run on it.
SETS = {
    "grounded": (question_sets.short, ["grounded-qa"]),
    "choice": (question_sets.short, ["mc-qa"]),
    "hour": (question_sets.hour, ["action-localisation", "mc-qa"]),
    "points": (tracking_sets.points, ["point-tracking"]),
    "boxes": (tracking_sets.boxes, ["object-tracking"]),
    "actions": (question_sets.actions, ["action-localisation"]),
    "sounds": (question_sets.sounds, ["sound-localisation"]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("set", choices=SETS)
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=STEPS)
    parser.add_argument("--fresh", action="store_true", help="first discard this set's runs")
    arguments, flags = parser.parse_known_args()

    (build, datasets), work = SETS[arguments.set], WORK / "questions" / arguments.set
    data, is_hour = WORK / "questions" / "data" / build.__name__, arguments.set == "hour"
    if arguments.fresh:
        shutil.rmtree(work, ignore_errors=True)
    if "build" in arguments.steps:
        shutil.rmtree(data, ignore_errors=True)
        build(data)
    trials = [Trial(dataset, data, work / dataset) for dataset in datasets]
    flags += ["--cache", str(work / "cache")] if is_hour else []
    for trial in trials:
        if "run" in arguments.steps:
            trial.run("product", *flags)
        if "baseline" in arguments.steps:
            baseline(trial, flags)
        if "report" in arguments.steps:
            report(trial, is_hour)
    if is_hour and "report" in arguments.steps:
        report_index(trials)


if __name__ == "__main__":
    main()
