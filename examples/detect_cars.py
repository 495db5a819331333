"""Runs a pretrained detector over footage, stores its predictions, and crops the cars it found.

    python examples/detect_cars.py footage/ out/

The boxes are model-labelled: they go to the project's `outputs` under the model's name, apart from
any ground truth in `boxes`. It needs `frameloom[models]` and Pillow.
"""

import argparse
from pathlib import Path

import torch
from PIL import Image
from torchvision.ops import box_convert
from transformers import AutoModelForObjectDetection

import frameloom as fl

DETECTOR = "facebook/detr-resnet-50"


@torch.inference_mode()
def detect(project: fl.Project, every: str, side: int, least_score: float) -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = AutoModelForObjectDetection.from_pretrained(DETECTOR).to(device).eval()
    frames = project.visual.sample(every=every).transform(resize=(side, side), normalize="imagenet")
    # One revision, in which a second run replaces the first one's predictions.
    with project.commit(f"model-labelled boxes from {DETECTOR}"):
        project.delete("footage", "outputs", fl.outputs.model == DETECTOR)
        for batch in frames.to_tensor(4, device=device):
            found = model(pixel_values=batch.data)
            # DETR's last class is "no object".
            scores, classes = found.logits.softmax(-1)[..., :-1].max(-1)
            kept = scores >= least_score
            table = batch.to_source(
                kept.nonzero()[:, 0],
                xyxy=box_convert(found.pred_boxes[kept], "cxcywh", "xyxy") * side,
                label=[model.config.id2label[number] for number in classes[kept].tolist()],
                score=scores[kept],
            )
            project.append("footage", "outputs", table, model=DETECTOR)


def crop_cars(project: fl.Project, folder: Path) -> int:
    cars = (
        project.visual.each("outputs")
        .where((fl.outputs.model == DETECTOR) & (fl.outputs.label == "car"))
        .select("id")
        .transform(crop="box", margin=0.1, letterbox=(128, 128))
    )
    folder.mkdir(exist_ok=True)
    for replaced in folder.glob("*-*-*.png"):
        replaced.unlink()
    for batch in cars.to_numpy(64, layout="channels_last"):
        for pixels, media, frame, number in zip(
            batch.data, batch.media, batch.indices, batch.columns["id"], strict=True
        ):
            Image.fromarray(pixels).save(folder / f"{Path(media).stem}-{frame}-{number}.png")
    return cars.count()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("footage", help="a video, a folder, a glob or a URL")
    parser.add_argument("out", type=Path, help="a folder for the project and the crops")
    parser.add_argument("--every", default="1s", help="between the frames that the model sees")
    parser.add_argument("--side", type=int, default=800, help="of the model's input")
    parser.add_argument("--least-score", type=float, default=0.9)
    options = parser.parse_args()

    project = fl.Project.create(options.out / "project", exist_ok=True)
    project.add_media("footage", options.footage)
    detect(project, options.every, options.side, options.least_score)
    stored = project.table("footage", "outputs").num_rows
    cars = crop_cars(project, options.out / "cars")
    print(f"{stored} model-labelled boxes are in {project.location}; {cars} cars were cropped")


if __name__ == "__main__":
    main()
