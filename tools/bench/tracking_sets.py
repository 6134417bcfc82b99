"""Builds the sets of boxes and points, and follows points with OpenCV."""

from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
from clips import Array, bounds
from footage import Film, Json, annotate, dev_clips, read_video, true_tracks, video_path

SIZE, FRAMES = (640, 360), 60
# The clip that is the scene, and the clip whose object passes in front of it.
SCENES = {
    "breakdance": "cows",
    "bus": "dog",
    "car-roundabout": "camel",
    "train": "blackswan",
    "elephant": "bus",
    "parkour": "car-roundabout",
    "tennis": "mallard-water",
    "horsejump-high": "elephant",
}


def boxes(root: Path) -> None:
    videos = {}
    for name in dev_clips():
        (film := Film(10)).add(name)
        videos[name] = {"metadata": film.write(video_path(root, name)), "object_tracking": true_tracks(film)}
    annotate(root, "object_tracking", videos)


def _similarity(centre: Array, to: Array, degrees: float, scale: float) -> Array:
    matrix = np.vstack([cv2.getRotationMatrix2D(centre.tolist(), degrees, scale), [0, 0, 1]])
    matrix[:2, 2] += to - centre
    return np.asarray(matrix)


def _camera(generator: np.random.Generator, picture: Array) -> Callable[[float], Array]:
    """A homography for each time in 0..1: pan, roll, zoom, tilt and a hand's tremor."""
    rates, phases = generator.uniform(3, 8, 6), generator.uniform(0, 2 * np.pi, 6)
    middle = np.array(SIZE) / 2

    def at(time: float) -> Array:
        x, y, roll, zoom, across, down = np.sin(rates * time + phases)
        pan = np.array([45 * x, 22 * y]) + generator.normal(0, 0.7, 2)
        view = _similarity(np.array(picture.shape[1::-1]) / 2, pan, 7 * roll, 1.1 + 0.15 * zoom)
        tilt = np.array([[1, 0, 0], [0, 1, 0], [2e-4 * across, 2e-4 * down, 1]])
        return np.asarray(_similarity(np.zeros(2), middle, 0, 1) @ tilt @ view)

    return at


def _carry(matrix: Array, points: Array) -> Array:
    return np.asarray(cv2.perspectiveTransform(points[None].astype(float), matrix)[0])


def _queries(generator: np.random.Generator, picture: Array, where: Array, count: int) -> Array:
    """Half are corners, as people choose them. The rest fall anywhere that is not quite blank."""
    grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    corners = cv2.goodFeaturesToTrack(grey, count // 2, 0.01, 25, mask=where.astype(np.uint8))[:, 0]
    textured = cv2.dilate(grey, np.ones((15, 15))) - cv2.erode(grey, np.ones((15, 15))) > 10
    anywhere = generator.choice(np.argwhere(where & textured), count // 2)[:, ::-1]
    chosen = np.concatenate([corners, anywhere])
    return np.asarray(chosen + generator.uniform(-0.5, 0.5, chosen.shape))


def _warped(generator: np.random.Generator, scene: str, passer: str) -> tuple[Film, list[Json]]:
    """A picture under a moving camera and changing light, behind a cut-out that turns as it passes."""
    clip = dev_clips()[passer]
    back, front = cv2.imread(str(dev_clips()[scene].frames[0])), cv2.imread(str(clip.frames[0]))
    shape = clip.truth(list(clip.objects))[0]
    x1, y1, x2, y2 = bounds(shape)
    centre, scale = np.array([x1 + x2, y1 + y2]) / 2, min(1, 200 / max(x2 - x1, y2 - y1))
    camera, ends = _camera(generator, back), generator.permutation([110, 530])
    film, layers, covers = Film(30), [], []
    for time in np.linspace(0, 1, FRAMES):
        place = np.array([np.interp(time, [0, 1], ends), 180 + 50 * np.sin(7 * time)])
        view, pose = camera(time), _similarity(centre, place, 25 * np.sin(5 * time), scale * (1 + time / 4))
        cover = cv2.warpPerspective(shape.astype(np.float32), pose, SIZE)[..., None]
        picture = cv2.warpPerspective(back, view, SIZE, borderMode=cv2.BORDER_REFLECT) * (1 - cover)
        picture += cv2.warpPerspective(cv2.GaussianBlur(front, (0, 0), 0.4 / scale), pose, SIZE) * cover
        picture = picture * (1 - 0.2 * np.sin(4 * time) ** 2) + 3 * generator.standard_normal(cover.shape)
        film.pictures.append(picture.clip(0, 255).astype(np.uint8))
        layers.append((view, pose))
        covers.append(cover[..., 0] > 0.5)

    free = np.zeros(SIZE[::-1], bool)
    free[50:-50, 80:-80] = True
    margin, tracks = np.ones((9, 9)), list[Json]()
    regions = (
        free & ~(cv2.dilate(np.uint8(covers[0]), margin) > 0),
        cv2.erode(np.uint8(covers[0]), margin) > 0,
    )
    for layer, (region, count) in enumerate(zip(regions, (18, 6), strict=True)):
        sources = _carry(
            np.linalg.inv(layers[0][layer]), _queries(generator, film.pictures[0], region, count)
        )
        for path in np.stack([_carry(matrices[layer], sources) for matrices in layers], axis=1):
            pixels = enumerate(path.round().astype(int))
            inside = ((frame, x, y) for frame, (x, y) in pixels if 0 <= x < SIZE[0] and 0 <= y < SIZE[1])
            seen = [frame for frame, x, y in inside if layer or not covers[frame][y, x]]
            tracks.append(point_track(len(tracks), seen, path[seen]))
    return film, tracks


def point_track(number: int, frames: list[int], pixels: Array) -> Json:
    """OpenCV puts a pixel's centre on a whole number, and the annotations put its corner there."""
    return {"id": number, "frame_ids": frames, "points": ((pixels + 0.5) / SIZE).T[::-1].tolist()}


def points(root: Path) -> None:
    generator, videos = np.random.default_rng(0), {}
    for scene, passer in SCENES.items():
        film, tracks = _warped(generator, scene, passer)
        videos[scene] = {"metadata": film.write(video_path(root, scene)), "point_tracking": tracks}
    annotate(root, "point_tracking", videos)


def lucas_kanade(video: Path, tracks: list[Json]) -> list[Json]:
    """OpenCV's tracker from frame to frame. A point counts as seen where the way back agrees to a pixel."""
    greys = [cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) for picture in read_video(video)]
    start = np.array([[track["points"][1][0], track["points"][0][0]] for track in tracks]) * SIZE - 0.5
    places, seen = [start.astype(np.float32)], [np.ones(len(tracks), bool)]
    for before, after in pairwise(greys):
        there, status, _ = cv2.calcOpticalFlowPyrLK(before, after, places[-1], None)
        back = cv2.calcOpticalFlowPyrLK(after, before, there, None)[0]
        seen.append((status.ravel() > 0) & (np.linalg.norm(back - places[-1], axis=1) < 1))
        places.append(there)
    paths = zip(np.stack(places, axis=1), np.stack(seen, axis=1), strict=True)
    return [point_track(at, np.flatnonzero(on).tolist(), path[on]) for at, (path, on) in enumerate(paths)]
