"""Runs each example of the README and the docs, in a folder with the files that it names.

An example for a GPU also runs with "cpu" for "cuda". A query that it makes must give a batch, and a
comment that begins with a shape must be true but for the number of samples.
"""

import ast
import copy
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from warnings import catch_warnings

import pytest

import frameloom as fl
from doc_blocks import PAGES, ROOT, blocks, prose
from doc_setting import Names, make_project, mean_colours, write_labels, write_media
from servers import torchrun
from streams import RtspServer

CAMERA = "rtsp://cam1/main"
NOT_RUN = {
    r"\bray\b|to_ray": "it needs a cluster and a bucket, with which test_ray.py makes these calls",
    r"^(make|pip|cmake) ": "it builds or installs Frameloom, as .ci/run does",
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    write_media(folder)
    write_labels(folder)
    return folder


@pytest.fixture
def code(block, files, tmp_path, monkeypatch):
    """The block's text, for a working folder with the files and a camera on loopback."""
    for pattern, reason in NOT_RUN.items():
        if re.search(pattern, block.code, re.MULTILINE):
            pytest.skip(f"{block}: {reason}")
    assert "://" not in block.code.replace(CAMERA, ""), "give this URL a server on loopback"
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))
    if CAMERA not in block.code:
        yield block.code
        return
    with RtspServer(tmp_path) as server:
        server.publish("main", "street.mp4")
        with fl.live(server.url("main"), timeout=60) as camera, catch_warnings(action="ignore"):
            next(camera)  # It is on the air.
        yield block.code.replace(CAMERA, server.url("main"))


def checked(value, comment):
    if isinstance(value, fl.Query | fl.Loader):
        loader = value.to_dlpack() if isinstance(value, fl.Query) else copy.copy(value)
        assert next(iter(loader), None), "it selects nothing"
    if stated := re.search(r"\[(\w+(?:, \w+)+)\]", comment.split(" of ")[0]):
        arrays = value if isinstance(value, tuple) else [value]
        shape = (value.data if isinstance(value, fl.Frames) else arrays[0]).shape
        lengths = list(zip(stated[1].split(", "), shape, strict=True))[1:]
        assert all(int(n) == own for n, own in lengths if n.isdigit()), (shape, comment)
    return value


def not_empty(values):
    value = nothing = object()
    for value in values:
        yield value
    assert value is not nothing, "this loop never runs"


class Checked(ast.NodeTransformer):
    """Passes the value of each statement, and its comment, through `checked`. Loops must run."""

    def __init__(self, code):
        self._lines = code.splitlines()

    def visit_Expr(self, node):
        comment = self._lines[node.end_lineno - 1].partition("  # ")[2]
        node.value = ast.Call(
            ast.Name("_checked", ast.Load()), [node.value, ast.Constant(comment)], []
        )
        return ast.fix_missing_locations(node)

    visit_Assign = visit_Expr

    def visit_For(self, node):
        node.iter = ast.Call(ast.Name("_not_empty", ast.Load()), [node.iter], [])
        return ast.fix_missing_locations(self.generic_visit(node))


def python_examples():
    for block in blocks("python"):
        if "init_process_group" in block.code:
            continue
        if "torch.cuda" not in block.code:
            yield pytest.param(block, "cpu", id=f"{block}-cpu")
        if "cuda" in block.code:
            yield pytest.param(block, "cuda", id=f"{block}-cuda", marks=pytest.mark.gpu)


@pytest.mark.parametrize(("block", "device"), list(python_examples()))
def test_python(block, device, code, monkeypatch):
    monkeypatch.setitem(sys.modules, "frameloom.pretrained", SimpleNamespace(load=mean_colours))
    code = "\n" * (block.line - 1) + code.replace('"cuda"', f'"{device}"')
    names = Names(block.page.name, device)
    names.update(_checked=checked, _not_empty=not_empty)
    exec(compile(Checked(code).visit(ast.parse(code)), block.page, "exec"), names)


@pytest.mark.parametrize(
    "block", [block for block in blocks("python") if "init_process_group" in block.code], ids=str
)
def test_python_on_two_ranks(block, code):
    given = "import frameloom as fl, torch.distributed as dist\n"
    given += "query = fl.scan('clips').sample(frames=2)\n"
    on_cpu = re.sub(r'f?"cuda.*?"', '"cpu"', code).replace("nccl", "gloo")
    report = "print(len(batch))\ndist.destroy_process_group()\n"
    Path("example.py").write_text(given + on_cpu + report)
    assert "".join(torchrun(2, "example.py").split()) == "22"


@pytest.mark.parametrize("block", blocks("sh"), ids=str)
def test_shell(block, code):
    make_project("vision-lab")
    path = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    briefly = re.sub(r"--seconds \d+", "--seconds 1", code)
    done = subprocess.run(["bash", "-ec", briefly], env=os.environ | path, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert all(Path(name).exists() for name in re.findall(r"(?:-o|--output|--trace) (\S+)", code))


def test_cpp_compiles():
    given = """
        #include <frameloom/frameloom.h>
        namespace fl = frameloom;
        using namespace frameloom;
        extern Query query;
        extern Video video;
        extern Device gpu;
        extern void* kernel_on_gpu;
        extern std::int64_t number, position;
        void consume(const auto&...) {}
    """
    for number, block in enumerate(blocks("cpp")):
        given += f'void example{number}() {{\n#line {block.line} "{block.page}"\n{block.code}}}\n'
    command = ["c++", "-std=c++20", "-fsyntax-only", f"-I{ROOT}/include", "-xc++", "-"]
    done = subprocess.run(command, input=given, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_each_block_is_of_a_known_language_and_each_target_exists():
    assert {block.language for block in blocks()} <= {
        "python",
        "sh",
        "cpp",
        "cmake",
        "text",
        "json",
    }
    commands = "".join(block.code for block in blocks("sh")) + "".join(
        f"{span}\n" for page in PAGES for span in re.findall("`(.*?)`", prose(page))
    )
    named = set(re.findall(r"(?m)^make ([a-z-]+)", commands))
    assert named <= set(re.findall(r"(?m)^([a-z-]+):", (ROOT / "Makefile").read_text()))


def test_links_lead_somewhere_and_the_readme_lists_each_page():
    def anchors(page):
        headings = re.findall(r"(?m)^#+ (.*)", prose(page))
        return {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings}

    broken = []
    for page in PAGES:
        for file, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", prose(page)):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []
    assert [page.name for page in PAGES[1:] if f"](docs/{page.name})" not in prose(PAGES[0])] == []
