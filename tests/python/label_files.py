"""One small set of labels in each text format, all about the same two sources."""

import json
from typing import NamedTuple

VIDEO, IMAGE = "Été/Café.mp4", "Été/Crème.png"
SIZE = 20, 40
BOX = "boxes", {"x1": 10, "y1": 5, "x2": 20, "y2": 15, "label": "vélo"}
CUE = "captions", {"start": 0.04, "end": 0.2, "text": "à vélo"}


class Labels(NamedTuple):
    """The first of `files` is imported, and gives one `row` of the source `about`.

    "%s" stands for that source's name: with its folder in a file's text, and bare in its name.
    `separator` is what stands between values, where others may.
    """

    files: dict[str, str]
    about: str
    row: tuple[str, dict]
    separator: str = ""


def _coco(image, **more):
    box = {"id": 1, "image_id": 1, "category_id": 1, "bbox": [10, 5, 10, 10]}
    box |= {"segmentation": [[10, 5, 20, 5, 20, 15]], "keypoints": [11, 6, 2]}
    crowd = {"id": 2, "image_id": 1, "segmentation": {"size": SIZE, "counts": [5, 2, 793]}}
    content = {"images": [{"id": 1, "height": 20, "width": 40} | image]}
    content |= {"annotations": [box, crowd], "categories": [{"id": 1, "name": "vélo"}]}
    return json.dumps(content | more, indent=1, ensure_ascii=False)


_SHAPE = 'xtl="10" ytl="5" xbr="20" ybr="15"'
_CVAT_IMAGE = f"""<annotations>
<image name="%s" width="40" height="20">
<box label="vélo" {_SHAPE}><attribute name="parked">true</attribute></box>
<mask label="m" rle="1, 2, 3" left="5" top="7" width="3" height="2"/>
<tag label="sky"><attribute name="kind">rain</attribute></tag>
</image>
</annotations>"""
_CVAT_VIDEO = f"""<annotations>
<meta><task><source>%s</source><start_frame>0</start_frame><stop_frame>4</stop_frame></task></meta>
<track id="0" label="vélo"><box frame="2" outside="0" {_SHAPE}/></track>
</annotations>"""
_MOT = "3,1,11,6,10.0,10,1,1,0.5\n"
_YOLO = "1 0.375 0.5 0.25 0.5\n"

LABELS = {
    "coco": Labels({"a.json": _coco({"file_name": "%s"})}, IMAGE, BOX),
    "coco-vid": Labels(
        {"a.json": _coco({"video_id": 1, "frame_id": 0}, videos=[{"id": 1, "name": "%s"}])},
        VIDEO,
        BOX,
    ),
    "mot": Labels({"%s.txt": _MOT, "labels.txt": "vélo\nbus\n"}, VIDEO, BOX, ","),
    "mot folder": Labels(
        {
            ".": "",
            "s/gt/gt.txt": _MOT,
            "s/gt/labels.txt": "vélo\n",
            "s/seqinfo.ini": "[Sequence]\nname=%s\nseqLength=4\nimWidth=40\n",
        },
        VIDEO,
        BOX,
        ",",
    ),
    "yolo": Labels({"labels/%s.txt": _YOLO, "classes.txt": "bus\nvélo\n"}, IMAGE, BOX, " "),
    "yolo yaml": Labels(
        {"data.yaml": "names:\n  0: bus\n  1: vélo\n", "labels/%s.txt": _YOLO}, IMAGE, BOX
    ),
    "cvat": Labels({"a.xml": _CVAT_IMAGE}, IMAGE, BOX),
    "cvat video": Labels({"a.xml": _CVAT_VIDEO}, VIDEO, BOX),
    "srt": Labels({"%s.srt": "1\n00:00:00,040 --> 00:00:00,200\n<i>à vélo</i>\n"}, VIDEO, CUE),
    "vtt": Labels({"%s.vtt": "WEBVTT\n\n00:00.040 --> 00:00.200\n&agrave; vélo\n"}, VIDEO, CUE),
    "csv": Labels({"a.csv": "media,start,end,text\n%s,0.04,0.2,à vélo\n"}, VIDEO, CUE, ","),
    "tsv": Labels(
        {"a.tsv": "media\tx1\ty1\tx2\ty2\tlabel\n%s\t10\t5.0\t20\t15\tvélo\n"}, IMAGE, BOX, "\t"
    ),
    "jsonl": Labels(
        {"a.jsonl": '{"media": "%s", "start": 0.04, "end": 0.2, "text": "à vélo"}\n'}, VIDEO, CUE
    ),
}


def save(folder, files, source):
    """Returns the path to import."""
    bare = source.replace("\\", "/").rsplit("/", 1)[-1].rsplit(".", 1)[0]
    paths = [folder / file.replace("%s", bare).replace("%S", bare) for file in files]
    for path, text in zip(paths, files.values(), strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        name = json.dumps(source)[1:-1] if ".json" in path.name.lower() else source
        if text:
            path.write_bytes(text.replace("%s", name).encode())
    return paths[0]
