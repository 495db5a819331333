"""Layouts over time: damage, replay, interruptions, collection and advice."""

import json
import os
import shutil
import warnings
from pathlib import Path

import pytest

import frameloom as fl
from footage import SHARED, largest_gap
from labelled import box, copies
from pictures import photo
from stored import LONG_GOP, files, first, project_with, served
from test_command import frameloom

SMALL = fl.Layout(short_side=64)


@pytest.fixture
def sources(encode, tmp_path):
    videos = [encode(LONG_GOP, frames=frames) for frames in (100, 101)]
    return [copies(video, tmp_path / "clips", [f"{i}.mp4"])[0] for i, video in enumerate(videos)]


@pytest.fixture
def lab(sources, tmp_path):
    return project_with(tmp_path, *sources)


def scattered(project):
    return project.visual.sample(indices=[16, 90]).transform(resize=(48, 48))


def spoil(path, how):
    content, status = bytearray(path.read_bytes()), path.stat()
    if how == "flipped":
        for at in range(60, len(content), 97):
            content[at] ^= 1
    path.write_bytes(content[: len(content) // 2] if how == "cut" else content)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    if how == "gone":
        path.unlink()


@pytest.mark.parametrize("how", ["flipped", "cut", "gone"])
@pytest.mark.parametrize(
    "layout", [SMALL, fl.Layout.shards(resize=(48, 48))], ids=["video", "shards"]
)
def test_damage_falls_back_to_the_source_until_it_is_rebuilt(lab, layout, how, device):
    exact = first(scattered(lab), device=device)
    lab.materialize("d", layout)
    good = first(scattered(lab), device=device, lossy=True)
    damaged = files(lab)[0]
    spoil(damaged, how)

    loader = scattered(lab).to_tensor(2, device=device, lossy=True)
    for _ in range(2):
        with pytest.warns(RuntimeWarning, match=damaged.name):
            (batch,) = loader
        assert served(batch) == [None, layout.id]
        assert layout.id in batch.stats.fallback
        assert largest_gap(batch.data[0], exact.data[0]) == 0
        assert largest_gap(batch.data[1], good.data[1]) == 0
    assert largest_gap(fl.replay(batch.manifest).data, batch.data) == 0
    with pytest.raises(fl.Error, match=damaged.name):
        fl.replay(good.manifest)
    for report in lab.verify(), lab.verify_layout("d", layout):
        assert len(report.problems) == 1
        assert damaged.name in report.problems[0]

    untouched = files(lab)[1].stat().st_ino
    lab.rebuild_layout("d", layout)
    assert lab.verify().problems == []
    assert files(lab)[1].stat().st_ino == untouched
    assert largest_gap(fl.replay(good.manifest).data, good.data) == 0


def test_a_damaged_table_falls_back_and_can_be_dropped(lab):
    data = Path(lab.location, "data")
    before = set(data.iterdir())
    lab.materialize("d", SMALL)
    for table in set(data.glob("*.parquet")) - before:
        spoil(table, "flipped")
    project = fl.Project.open(lab.location)
    with pytest.warns(RuntimeWarning, match="parquet"):
        assert served(first(scattered(project), lossy=True)) == [None, None]
    project.drop_layout("d", SMALL)
    assert project.layouts() == []


def test_the_layout_of_a_changed_source_is_not_served(lab, sources):
    lab.materialize("d", SMALL)
    query = scattered(lab)
    assert served(first(query, lossy=True)) == [SMALL.id] * 2
    shutil.copy(sources[1], sources[0])
    for stale in query, scattered(lab):
        with pytest.raises(fl.IoError, match=r"0\.mp4.*changed"):
            first(stale, lossy=True)
    assert "0.mp4" in lab.verify_layout("d", SMALL).problems[0]


def test_nor_is_that_of_a_changed_remote_source(sources, encode, tmp_path, server):
    project = project_with(tmp_path, server.add("a.mp4", encode(f"{LONG_GOP} -qp 1", frames=100)))
    project.materialize("d", SMALL)
    query = scattered(project)
    assert served(first(query, lossy=True)) == [SMALL.id]
    server.add("a.mp4", sources[1])
    with pytest.raises(fl.IoError, match=r"a\.mp4.*changed"):
        first(query, lossy=True)


def test_replay_keeps_to_the_layout_that_the_manifest_names(lab, device):
    plain = first(scattered(lab), device=device, lossy=True)
    lab.materialize("d", whole := fl.Layout())
    batch = first(scattered(lab), device=device, lossy=True)
    manifest = json.loads(json.dumps(batch.manifest))
    assert (plain.manifest["format"], plain.manifest["layouts"]) == (1, [])
    assert manifest["format"] == 2
    assert manifest["layouts"][0]["recipe"] == whole.recipe
    assert whole.id in str(batch.manifest)
    assert largest_gap(batch.data, plain.data) > 0
    lab.materialize("d", SMALL)
    lab.drop_layout("d", whole)
    lab.gc()
    for made in plain, batch:
        again = fl.replay(made.manifest)
        assert largest_gap(again.data, made.data) == 0
        assert again.manifest["samples"] == made.manifest["samples"]


def test_materialize_adds_only_what_is_missing(lab, sources, encode):
    lab.materialize("d", SMALL, where="name == '1.mp4'")
    assert served(first(scattered(lab), lossy=True)) == [None, SMALL.id]
    assert [change.rows for change in lab.materialize("d", SMALL).changes] == [1]
    assert lab.materialize("d", fl.Layout(short_side=64, gop=16)) == lab.revision
    assert len(lab.log()) == 4
    with lab.commit("more"):
        lab.add_media("d", encode(LONG_GOP, frames=102))
        lab.materialize("d", SMALL)
    lab.delete("d", "media", "name == '0.mp4'")
    lab.compact()
    assert lab.layouts()[0].sources == 2
    assert served(first(scattered(lab), lossy=True)) == [SMALL.id] * 2


def test_a_stopped_call_commits_nothing_and_is_taken_up(sources, tmp_path, server):
    content = sources[1].read_bytes()
    sources[1].write_bytes(content[:3000] + bytes(3000) + content[6000:])
    project = project_with(tmp_path, server.add("0.mp4", sources[0]), sources[1])
    with pytest.raises(fl.MediaError, match=r"1\.mp4"):
        project.materialize("d", SMALL, threads=1)
    assert project.layouts() == []
    assert len(project.log()) == 2
    (note,) = Path(project.location, "incoming").iterdir()
    (made,) = Path(project.location, "data").glob("*.mp4")
    server.sent.clear()
    revision = project.materialize("d", SMALL, on_error="skip")
    assert sum(server.sent) < sources[0].stat().st_size
    assert files(project) == [made]
    assert not note.exists()
    assert [one.source for one in revision.left_out] == [str(sources[1])]


def test_a_source_that_changes_size_is_refused(tmp_path):
    if not (path := SHARED / "cases" / "size_changes.mkv").exists():
        pytest.skip("the cases are not beside the checkout")
    with pytest.raises(fl.MediaError, match=r"size_changes\.mkv.*frame 50"):
        project_with(tmp_path, path).materialize("d")


def test_gc_and_push_follow_layouts(lab, tmp_path, server):
    lab.materialize("d", SMALL)
    lab.materialize("d", shards := fl.Layout.shards(resize=(40, 40)))
    expected, paths = first(scattered(lab), lossy=True), files(lab, SMALL)
    lab.gc(keep=1, grace=0)
    lab.push(tmp_path / "pushed")
    for path in (tmp_path / "pushed").rglob("*.*"):
        server.add(str(path.relative_to(tmp_path)), path)
    remote = fl.Project.open(f"{server.url}/pushed")
    assert remote.verify().problems == []
    for layout, size in (SMALL, 48), (shards, 40):
        query = remote.visual.sample(indices=[16, 90]).transform(resize=(size, size))
        manifest = first(query).manifest
        for sample in manifest["samples"]:
            sample["layout"] = layout.id
        local = expected if size == 48 else fl.replay(manifest, project=lab.location)
        assert largest_gap(fl.replay(manifest).data, local.data) == 0
    lab.drop_layout("d", SMALL.id)
    lab.gc()
    assert all(path.exists() for path in paths)
    lab.gc(keep=1, grace=0)
    assert not any(path.exists() for path in paths)
    assert lab.verify().problems == []
    with pytest.raises(ValueError, match="no layout"):
        lab.drop_layout("d", SMALL)


def test_advice_follows_the_requests(lab, device):
    assert lab.advise() == []

    def query():
        return lab.visual.sample(clip="1s", fps=4, every="0.25s").transform(resize=(48, 48))

    with warnings.catch_warnings(action="error"):
        before = list(query().to_tensor(shuffle=True, device=device))
    assert lab.advise(budget=100) == []
    (best,) = lab.advise(budget="60KB", apply=True)
    assert (best.recipe.fps, best.recipe.short_side, best.lossy) == (4, 48, True)
    assert 0.5 * best.seconds < best.seconds_saved < best.seconds
    (made,) = lab.layouts()
    assert made.id == best.layout.id
    assert 0.7 < best.bytes / made.bytes < 1.3
    after = list(query().to_tensor(shuffle=True, device=device, lossy=True))
    decoded = [sum(batch.stats.frames_decoded for batch in one) for one in (before, after)]
    assert decoded[1] < decoded[0] / 3
    assert best.id not in [one.id for one in lab.advise("1GB")]


def test_crops_are_advised_for_small_objects(lab):
    lab.append("d", "boxes", [box("0.mp4", frame, track_id=1) for frame in range(50, 100)])

    def batches():
        query = lab.visual.each("tracks").sample(clip="0.2s", every="0.2s")
        return list(query.transform(crop="track", resize=(32, 32)).to_numpy(shuffle=True, lossy=30))

    batches()
    best, *_ = lab.advise(apply=True)
    assert best.recipe.kind == "crops"
    assert {served(batch)[0] for batch in batches()} == {best.id}


def test_the_record_is_small_local_and_optional(lab, cache, monkeypatch):
    def stored():
        return {path: path.read_bytes() for path in cache.iterdir()}

    inside = sorted(Path(lab.location).rglob("*"))
    for size in range(8, 48):
        first(
            lab.visual.where("media.name != 'secret'")
            .limit(1)
            .sample(frames=1)
            .transform(resize=size)
        )
    (record,) = stored().values()
    assert record.count(b'"key"') == 32
    assert b"secret" not in record
    assert b".mp4" not in record
    assert sorted(Path(lab.location).rglob("*")) == inside
    lab.forget_requests()
    before = stored()
    monkeypatch.setenv("FRAMELOOM_RECORD_REQUESTS", "0")
    first(scattered(lab))
    assert stored() == before
    assert lab.advise() == []
    monkeypatch.delenv("FRAMELOOM_RECORD_REQUESTS")
    monkeypatch.setenv("FRAMELOOM_CACHE_DIR", os.devnull)
    assert len(first(scattered(lab)).data) == 2


def test_the_command(lab):
    def run(*arguments, status=0):
        return frameloom("materialize", lab.location, *arguments, status=status)

    first(scattered(lab))
    advice = json.loads(run("--advise", "--budget", "1GB", "--json"))
    assert advice[0]["seconds_saved"] > 0
    assert json.loads(run("d", "--short-side", 64, "--json"))["layout"] == SMALL.id
    assert "shards of resize" in run("d", "--kind", "shards", "--resize", "20x20")
    assert {one["kind"] for one in json.loads(run("--list", "--json"))} == {"video", "shards"}
    explained = frameloom("explain", "--lossy", lab.location, "--indices", 90, "--resize", 48)
    assert "serves 2 samples" in explained
    spoil(files(lab, SMALL)[0], "flipped")
    frameloom("verify", lab.location, "--layout", "d", SMALL.id, status=1)
    run("d", "--rebuild", SMALL.id)
    assert "0 problems" in frameloom("verify", lab.location, "--layout", "d", SMALL.id)
    run("d", "--drop", SMALL.id)
    assert SMALL.id not in run("--list")


def test_a_damaged_table_is_mended_by_dropping_and_building_again(encode, tmp_path):
    project, layout = project_with(tmp_path, encode(LONG_GOP)), fl.Layout.shards(resize=(32, 32))
    before = set(tmp_path.glob("project-*/data/*.parquet"))
    project.materialize("d", layout)
    (table,) = set(tmp_path.glob("project-*/data/*.parquet")) - before
    table.chmod(0o644)
    table.write_bytes(bytes(table.stat().st_size))
    project = fl.Project.open(table.parents[1])
    with pytest.raises(fl.DataError, match=f"layout {layout.id} is damaged, so drop it"):
        project.layouts()
    project.drop_layout("d", layout.recipe)
    project.materialize("d", layout)
    query = fl.Project.open(table.parents[1]).visual.sample(indices=[3]).transform(resize=(32, 32))
    assert served(first(query)) == [layout.id]


def test_each_image_of_a_sequence_is_checked_for_changes(tmp_path):
    (folder := tmp_path / "frames").mkdir()
    for number in range(9):
        photo(number).save(folder / f"{number}.png")
    project = project_with(tmp_path, folder, sequence=True)
    project.materialize("d", fl.Layout.shards(resize=(32, 32)))
    loader = project.visual.sample(indices=[1]).transform(resize=(32, 32)).to_numpy()
    assert next(iter(loader)).stats.layout_samples == 1
    (folder / "1.png").unlink()
    with pytest.raises(fl.IoError, match=r"1\.png"):
        list(loader)


def test_a_least_psnr_holds_only_where_it_was_measured(encode, tmp_path):
    project = project_with(tmp_path, encode(LONG_GOP))
    project.materialize("d", SMALL)
    query = project.visual.sample(indices=[40])
    assert served(first(query.transform(resize=48), lossy=20)) == [SMALL.id]
    assert served(first(query.transform(resize=64), lossy=20)) == [None]
    assert served(first(query.transform(resize=64), lossy=True)) == [SMALL.id]
