"""Every importer gives the same rows for the ways in which people save one file."""

import re
import shutil
import unicodedata
from pathlib import Path

import pytest

import frameloom as fl
from label_files import IMAGE, LABELS, SIZE, VIDEO, save
from labelled import XYXY, blank_images, box, copies, rows, written


def decomposed(text):
    return unicodedata.normalize("NFD", text)


def separated(by, change=lambda text: text):
    """Only tables and rows of numbers have separators."""

    def changed(text, own):
        is_table = own and text.count(own) >= 4
        return change(text.replace(own, by)) if is_table else text

    return changed


def in_capitals(text, _):
    return re.sub(r"\bmedia[,\t].*|seqLength|name=(?=%s\n)", lambda key: key[0].upper(), text)


TEXTS = {
    "clean": lambda text, _: text,
    "byte-order mark": lambda text, _: "\ufeff" + text,
    "CRLF": lambda text, _: text.replace("\n", "\r\n"),
    "no last line end": lambda text, _: text.rstrip(),
    "blank rows": lambda text, own: text.replace("\n", "\n\n" if own else "\n") + "\n \n\n",
    "spaces": lambda text, _: re.sub(r"(?m)^(?=\S)(.*)$", r" \1 ", text),
    "tabs": separated("\t"),
    "semicolons": separated(";", lambda text: text.replace(".", ",")),
    "quoted": separated('","', lambda text: re.sub(r"(?m)^(.+)$", r'"\1"', text)),
    "capital keys": in_capitals,
}
NAMES = {
    "Windows path": lambda name: "D:\\data\\" + name.replace("/", "\\"),
    "relative Windows path": lambda name: ".\\" + name.replace("/", "\\"),
    "capital name": str.upper,
    "decomposed name": decomposed,
}


@pytest.fixture(scope="module")
def projects(encode, tmp_path_factory):
    """By whether their sources' names are decomposed, as those from a Mac may be."""
    folder = tmp_path_factory.mktemp("accents")
    made = {}
    for spell in (str, decomposed):
        media = blank_images(folder / spell.__name__, {spell(IMAGE): SIZE, "Creme.png": SIZE})
        copies(encode(frames=8, size=SIZE), media, [spell(VIDEO), "Cafe.mp4"])
        made[spell is decomposed] = fl.Project.create(folder / f"{spell.__name__} project")
        made[spell is decomposed].add_media("d", media)
    return made


@pytest.mark.parametrize("variant", [*TEXTS, *NAMES, "decomposed source", "capital file names"])
@pytest.mark.parametrize("importer", LABELS)
def test_labels_as_people_save_them(projects, tmp_path, importer, variant):
    files, about, (collection, expected), separator = LABELS[importer]
    spell_file = str.upper if variant == "capital file names" else str
    retype = TEXTS.get(variant, TEXTS["clean"])
    files = {spell_file(file): text and retype(text, separator) for file, text in files.items()}
    path = save(tmp_path, files, NAMES.get(variant, str)(about))

    project = fl.Project.open(
        shutil.copytree(projects[variant == "decomposed source"].location, tmp_path / ".project")
    )
    project.import_annotations("d", path)
    (row,) = project.table("d", collection).to_pylist()
    assert decomposed(row["media"]).endswith(decomposed(about))
    assert {name: row[name] for name in expected} == expected


@pytest.mark.parametrize("size", ["width,height", "Image_Width,Image_Height"])
def test_a_table_that_states_another_picture_size(project, tmp_path, size):
    text = f"filename,frame,{size},class,xmin,ymin,xmax,ymax\na.mp4,0,384,320,cat,10,20,30,40\n"
    table = written(tmp_path / "t.csv", text)
    with pytest.raises(fl.DataError, match="labels a picture of 320x384"):
        project.import_annotations("d", table)
    project.import_annotations("d", table, space="stated")
    project.export_annotations("d", tmp_path / "out")
    project.import_annotations("d", tmp_path / "out", replace=True)
    assert rows(project, "boxes", *XYXY) == [(5, 10, 15, 20)]


@pytest.mark.parametrize("corners", ["x1,y1,x2,y2", "X1,Y1,X2,Y2", "xmin,ymin,xmax,ymax"])
@pytest.mark.parametrize("prefix", ["", "image_"])
def test_a_stated_size_counts_beside_any_corners(project, tmp_path, corners, prefix):
    text = f"file,frame,{prefix}width,{prefix}height,{corners}\n"
    text += "a.mp4,0,384,320,0,0,384,320\na.mp4,1,384,320,10,20,30,40\n"
    table = written(tmp_path / "t.csv", text)
    with pytest.raises(fl.DataError, match="labels a picture of 320x384"):
        project.import_annotations("d", table)
    project.import_annotations("d", table, space="stated")
    assert rows(project, "boxes", *XYXY) == [(0, 0, 192, 160), (5, 10, 15, 20)]
    with pytest.raises(fl.DataError, match="needs the size"):
        project.append("d", "boxes", [box()], space="stated")


@pytest.mark.parametrize(
    ("saved", "texts"),
    [
        (['"I said so', 'and that is it."'], None),
        (['"Hi," he said', '"Go"'], None),
        (['"Hello," she said, "bye"'], None),
        (['"two\nlines"', '"a ""word"""'], ["two\nlines", 'a "word"']),
    ],
)
def test_a_transcript_with_tabs_keeps_its_quotation_marks(project, tmp_path, saved, texts):
    lines = "".join(f"{i}\t{i + 1}\t{text}\n" for i, text in enumerate(saved))
    project.import_annotations(
        "d", written(tmp_path / "a.tsv", "start\tend\ttext\n" + lines), media="a.mp4"
    )
    assert rows(project, "captions", "text") == (texts or saved)


@pytest.mark.parametrize("size", ["192,160", "30,20", "31,21", "2,1", "1.8,1.5"])
def test_a_tables_size_may_be_the_pictures_the_boxs_or_the_objects(project, tmp_path, size):
    text = f"filename,frame,width,height,xmin,ymin,xmax,ymax\na.mp4,0,{size},0,0,30,20\n"
    project.import_annotations("d", written(tmp_path / "t.csv", text))
    assert rows(project, "boxes", *XYXY) == [(0, 0, 30, 20)]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", b'file,bbox,label\na.mp4,"[1,1,5,5]",bus\n', "need their corners"),
        ("t.csv", b'file,bbox,text\na.mp4,"[1,1,5,5]",STOP\n', "need their corners"),
        ("t.csv", b"file,frame,left,top,right,bottom\na.mp4,0,1,1,5,5\n", "need their corners"),
        ("t.csv", b"file,bbox_x,bbox_y,bbox_width,bbox_height\na.mp4,1,1,5,5\n", "their corners"),
        ("t.csv", b"file,frame,XMin,XMax,YMin,YMax\na.mp4,0,0,0.5,0.2,1.03\n", "about 0 to 1"),
        (
            "t.tsv",
            b'file\ttext\tby\na.mp4\t"Hi\tA\na.mp4\tso\na.mp4\tbye"\tB\n',
            "line 3: it has 2",
        ),
        ("t.csv", b"video,timestamp,caption\na.mp4,1.5,rain\n", "'timestamp' may say when"),
        ("t.csv", b'file,text\na.mp4,"Hi" he said\n', "line 2: a value goes on after"),
        ("t.txt", "1,1,5,5,10,10,1,1,1\n".encode("utf-16"), "not text in UTF-8"),
    ],
)
def test_labels_that_cannot_be_read_name_the_cause(project, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(fl.DataError, match=cause):
        project.import_annotations("d", tmp_path / name)


def test_a_folder_to_look_in_takes_other_spellings(projects, tmp_path):
    project = fl.Project.open(shutil.copytree(projects[True].location, tmp_path / "project"))
    folder = Path(max(rows(project, "media", "uri"))).parent
    project.append("d", "media", [{"media": "C:\\other\\CRÈME.PNG", "seen": 1}], media=folder)
    assert rows(project, "media", "name", where="seen == 1") == [decomposed("Crème.png")]
