"""Builds the sets of questions and events: short videos, spliced actions, placed sounds and one hour."""

import json
import random
import tempfile
import wave
from pathlib import Path

import numpy as np
from clips import Array
from footage import CLIPS, LABELS, Film, Json, annotate, choices, ffmpeg, metadata, true_tracks, video_path

FILLER = "other/long/one-by-one-person-detection.mp4"
SOUND_RATE = 44100
HOUR_FPS, HOUR_SIZE = 5, (320, 180)


def short(root: Path) -> None:
    """The multiple-choice and the grounded questions, which share their videos."""
    chosen: Json = {}
    grounded: Json = {}
    for name, video in LABELS["short"].items():
        film = Film(8)
        for shot in video["shots"]:
            film.add(shot, (854, 480) if len(video["shots"]) > 1 else None)
        facts = {"metadata": film.write(video_path(root, name))}
        turn = sum(len(earlier["mc_question"]) for earlier in chosen.values())
        chosen[name] = facts | {"mc_question": choices(video["choices"], turn)}
        questions = [
            {"id": position, "question": text, "answers": list(map(list(film.boxes).index, answers))}
            for position, (text, *answers) in enumerate(video.get("grounded", []))
        ]
        if questions:
            grounded[name] = facts | {"object_tracking": true_tracks(film), "grounded_question": questions}
    annotate(root, "mc_question", chosen)
    annotate(root, "grounded_question", grounded)


def _events(classes: list[str], spans: list[tuple[str, tuple[float, float]]]) -> list[Json]:
    return [
        {
            "id": at,
            "label": name,
            "label_id": classes.index(name),
            "timestamps": [round(s * 1e6) for s in span],
        }
        for at, (name, span) in enumerate(spans)
    ]


def actions(root: Path) -> None:
    classes, videos = LABELS["actions"]["classes"], {}
    for number, shots in enumerate(LABELS["actions"]["videos"]):
        film, name = Film(5), f"video_{number}"
        spans = [(classes.get(shot.split()[0]), film.add(shot, (640, 360))) for shot in shots]
        events = _events(list(classes.values()), [span for span in spans if span[0]])
        videos[name] = {"metadata": film.write(video_path(root, name)), "action_localisation": events}
    annotate(root, "action_localisation", videos)


def _sounding(path: Path) -> Array:
    """A recording from its first to its last twentieth of a second within 20 dB of the loudest."""
    with wave.open(str(path)) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), np.int16).astype(float)
    blocks = samples[: 5 * SOUND_RATE].reshape(100, -1)
    levels = blocks.std(axis=1)
    loud = np.flatnonzero(levels > levels.max() / 10)
    return np.asarray(blocks[loud[0] : loud[-1] + 1].ravel() * 3000 / levels.max())


def sounds(root: Path) -> None:
    """Every recording once, over faint noise and a picture that tells nothing."""
    recordings = json.loads((CLIPS / "audio" / "labels.json").read_text())["sounds"]
    generator, videos = np.random.default_rng(0), {}
    for number, group in enumerate(generator.permutation(len(recordings)).reshape(4, -1)):
        parts, spans = [np.zeros(SOUND_RATE)], []
        for recording in (recordings[position] for position in group):
            start, sound = sum(map(len, parts)), _sounding(CLIPS / "audio" / recording["file"])
            span = start / SOUND_RATE, (start + len(sound)) / SOUND_RATE
            spans.append((LABELS["sounds"][recording["category"]], span))
            parts += [sound, np.zeros(generator.integers(SOUND_RATE, 3 * SOUND_RATE))]
        mixture = np.concatenate(parts)
        mixture += generator.normal(0, 30, len(mixture))
        film, name = Film(1), f"video_{number}"
        film.add(f"{FILLER} 0:1", HOUR_SIZE)
        film.pictures *= len(mixture) // SOUND_RATE + 1
        (track := video_path(root, name).with_suffix(".wav")).parent.mkdir(parents=True, exist_ok=True)
        samples = mixture.clip(-32768, 32767).astype("<i2").tobytes()
        ffmpeg("-f", "s16le", "-ar", SOUND_RATE, "-i", "-", track, given=samples)
        events = _events(list(LABELS["sounds"].values()), spans)
        videos[name] = {"metadata": film.write(video_path(root, name), track), "sound_localisation": events}
    annotate(root, "sound_localisation", videos)


def hour(root: Path) -> None:
    """Stretches of one room, cut by three-second decoys and ten planted clips. Each piece is encoded once."""
    with tempfile.TemporaryDirectory() as folder:
        lengths: dict[Path, int] = {}

        def piece(pictures: list[Array], side: int = 1) -> Path:
            lengths[path := Path(folder) / f"{len(lengths)}.mp4"] = len(pictures)
            Film(HOUR_FPS, [picture[:, ::side] for picture in pictures]).write(path)
            return path

        def shot(words: str) -> list[Array]:
            (film := Film(HOUR_FPS)).add(words, HOUR_SIZE)
            return film.pictures

        room = shot(f"{FILLER} 0:1380:2")
        rooms = [[piece(room[at : at + 69], side) for at in range(0, 690, 69)] for side in (1, -1)]
        others = sorted(path.relative_to(CLIPS) for path in CLIPS.glob("*/videos/*.mp4"))
        decoys = [piece(shot(f"{path} 0:30:2")) for path in others]
        planted = {piece(shot(f"{clip} 0:15")): row[0] for clip, row in LABELS["hour"].items()}

        generator, stretches, frames = random.Random(0), [], 0
        while frames < 3600 * HOUR_FPS:
            first = generator.randrange(8)
            stretches.append([*generator.choice(rooms)[first : first + 5], generator.choice(decoys)])
            frames += sum(lengths[path] for path in stretches[-1])
        # Inside a stretch, so that the same room is seen before and after.
        for path, stretch in zip(planted, generator.sample(stretches, len(planted)), strict=True):
            stretch.insert(generator.randrange(1, len(stretch) - 1), path)
        order = [path for stretch in stretches for path in stretch]
        (listing := Path(folder) / "list").write_text("".join(f"file {path.name}\n" for path in order))
        (video := video_path(root, "hour")).parent.mkdir(parents=True)
        ffmpeg("-f", "concat", "-i", listing, "-c", "copy", video)

    ends = np.cumsum([lengths[path] for path in order]).tolist()
    spans = [
        (planted[path], ((end - lengths[path]) / HOUR_FPS, end / HOUR_FPS))
        for path, end in zip(order, ends, strict=True)
        if path in planted
    ]
    facts = {"metadata": metadata("hour", HOUR_FPS, ends[-1], HOUR_SIZE)}
    events = _events(list(planted.values()), spans)
    annotate(root, "action_localisation", {"hour": facts | {"action_localisation": events}})
    questions = choices([["what", *row[1:]] for row in LABELS["hour"].values()])
    annotate(root, "mc_question", {"hour": facts | {"mc_question": questions}})
