"""usage: labels.py BINARY [RESULT...]

Exports a tracked clip, a run and any further results, and reads them back as trainers and CVAT do.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from drawn import draw
from numpy.typing import NDArray
from pycocotools import mask as coco

FRAMES = Path(__file__).parents[2] / "tests/data/references/frames"
LEAST_IOU = 0.95
# For each image in order, its objects' classes and masks.
Images = list[list[tuple[str, NDArray[Any]]]]


def referent(*arguments: object) -> None:
    subprocess.run([sys.argv[1], *map(str, arguments), "--quiet"], check=True, stdout=subprocess.DEVNULL)


def ours(results: list[Path]) -> list[list[NDArray[Any]]]:
    frames: dict[tuple[Path, int], list[NDArray[Any]]] = {}
    for result in results:
        for row in map(json.loads, (result / "masks.jsonl").read_text().splitlines()):
            mask = coco.decode(row["rle"])
            frames.setdefault((result, row["frame"]), []).extend([mask] if mask.any() else [])
    return list(frames.values())


def by_ultralytics(folder: Path) -> Images:
    from ultralytics.cfg import get_cfg
    from ultralytics.data import YOLODataset
    from ultralytics.data.utils import check_det_dataset, polygon2mask

    data = check_det_dataset(str(folder / "data.yaml"), autodownload=False)
    parts = [data["train"], data["val"]]
    dataset = YOLODataset(parts, data=data, task="segment", augment=False, hyp=get_cfg())
    assert len(dataset[0]["masks"]) > 0
    images = []
    for label in sorted(dataset.labels, key=lambda label: Path(label["im_file"]).name):
        height, width = label["shape"]
        # As its own training does, but at the images' size.
        outlines = dataset.update_labels_info(dict(label))["instances"].segments * [width, height]
        masks = [polygon2mask((height, width), [outline.reshape(-1)]) for outline in outlines]
        images.append([(data["names"][int(kind)], mask) for kind, mask in zip(label["cls"].flat, masks)])
    return images


def by_datumaro(folder: Path) -> Images:
    import datumaro

    dataset = datumaro.Dataset.import_from(str(folder), "coco_instances")
    names, images = dataset.categories()[datumaro.AnnotationType.label], []
    for item in sorted(dataset, key=lambda item: item.attributes["id"]):
        masks = [one for one in item.annotations if one.type == datumaro.AnnotationType.mask]
        masks.sort(key=lambda one: one.id)
        assert all(item.media.data.shape[:2] == one.image.shape for one in masks)
        images.append([(names[one.label].name, one.image) for one in masks])
    return images


def check(source: Path, results: list[Path], work: Path, classes: set[str] | None = None) -> None:
    for flags, read in [(["yolo"], by_ultralytics), (["coco", "--images"], by_datumaro)]:
        folder = Path(tempfile.mkdtemp(dir=work))
        referent("export", source, "--format", *flags, "--with-close-calls", "-o", folder)
        images, ious = read(folder), []
        for own, theirs in zip(ours(results), images, strict=True):
            for mask, (_, other) in zip(own, theirs, strict=True):
                ious.append(np.logical_and(mask, other).sum() / np.logical_or(mask, other).sum())
        names = {name for image in images for name, _ in image}
        print(f"{source.name} {read.__name__}: {len(ious)} masks of {names}, least IoU {min(ious):.3f}")
        assert min(ious) >= LEAST_IOU and classes in (None, names)


def main(work: Path) -> None:
    os.environ |= {"YOLO_CONFIG_DIR": str(work), "YOLO_OFFLINE": "true", "YOLO_VERBOSE": "false"}
    odd = 'no: "ü" #1\\'
    referent("track", FRAMES, "--box", "0:231,11,306,86", "--box", "0:17,109,56,148", "-o", work / "clip")
    referent("fix", work / "clip", "--label", f"1={odd}", "--label", "2=ball")
    check(work / "clip", [work / "clip"], work, {odd, "ball"})
    draw(work / "data")
    referent("run", "mevis", work / "data", "--assume-present", "-o", work / "run")
    check(work / "run", sorted((work / "run/items").glob("[!.]*/")), work)
    for result in map(Path, sys.argv[2:]):
        check(result, [result], work)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
