"""The includes of the C++ tree, against the table of layers in docs/design.md."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def layers():
    """The row of each folder."""
    table = (ROOT / "docs" / "design.md").read_text().split("## Layers")[1].split("\n## ")[0]
    rows = re.findall(r"^\| (`.*?`) \|", table, re.MULTILINE)
    return {name: row for row, names in enumerate(rows) for name in re.findall("`(.*?)`", names)}


def includes(path):
    return re.findall(r'^\s*#\s*include\s*["<](.*?)[">]', path.read_text(), re.MULTILINE)


def test_the_table_has_each_folder():
    assert set(layers()) == {path.name for path in (ROOT / "src").iterdir() if path.is_dir()}


def test_a_folder_uses_only_those_above_it():
    rows = layers()
    wrong = [
        f"{path.relative_to(ROOT)} includes {header}"
        for folder, row in rows.items()
        for path in (ROOT / "src" / folder).rglob("*.*")
        for header in includes(path)
        if header.startswith("..") or rows.get(header.split("/")[0], row) > row
    ]
    assert wrong == []


def test_public_headers_need_only_each_other_and_the_standard_library():
    headers = {header for path in ROOT.glob("include/frameloom/*") for header in includes(path)}
    assert {h for h in headers if not re.fullmatch(r"[a-z_]+|frameloom/\w+\.h", h)} == set()


def functions(text):
    return set(re.findall(r"^[a-zA-Z[][^(={\n;]*?[ &*>](\w+)\(", text, re.MULTILINE))


def test_no_private_function_reaches_a_file_that_means_another():
    """A folder compiles as one unit, where it could win the other's calls without an error."""
    headers = [*ROOT.glob("src/**/*.h"), *ROOT.glob("include/**/*.h")]
    public = set().union(*(functions(path.read_text()) for path in headers))
    texts = {path: re.sub("//.*", "", path.read_text()) for path in ROOT.glob("src/**/*.cc")}
    private = {
        path: functions("".join(re.findall(r"^namespace {$(.*?)^} +$", text, re.M | re.S)))
        for path, text in texts.items()
    }
    assert sum(map(len, private.values())) > len(texts)
    wrong = [
        f"{name} of {path.relative_to(ROOT)} in {later.name}"
        for path in texts
        for later in path.parent.glob("*.cc")
        if later > path
        for name in private[path] & (public | private[later])
        if re.search(rf"(?<![\w.>:]){name}\(", texts[later])
    ]
    assert wrong == []
