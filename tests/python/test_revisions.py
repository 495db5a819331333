"""History, concurrent writers, crashes, upkeep and pushes."""

import datetime
import multiprocessing
import pickle
import random
import shutil
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import frameloom as fl
from labelled import box, rows
from servers import minio, s3_environment


def test_asof_takes_a_hash_a_prefix_a_tag_or_a_time(project):
    first = project.append("d", "boxes", [box()])
    assert project.tag("v1") == first
    between = datetime.datetime.now()
    project.append("d", "boxes", [box(frame=1)])
    names = [
        first,
        first[:8],
        first.upper(),
        "v1",
        between,
        between.astimezone(datetime.UTC).isoformat(),
    ]
    for name in [*names, project.log()[1].time]:
        assert project.asof(name).revision == first
    assert rows(pickle.loads(pickle.dumps(project.asof("v1"))), "boxes", "frame") == [0]
    for name, cause in [
        ("v2", "did you mean 'v1'"),
        ("2001-01-01", "did not exist"),
        ("2999-01-01", "future"),
    ]:
        with pytest.raises(fl.DataError, match=cause):
            project.asof(name)
    with pytest.raises(fl.DataError, match="never moves"):
        project.tag("v1")


def test_a_commit_block_is_one_revision_or_none(project):
    before = project.revision
    with project.commit("relabel the buses") as change:
        project.append("d", "boxes", [box(label="bus"), box(label="car")])
        with pytest.raises(fl.DataError):
            project.append("d", "boxes", [box(frame=99)])
        project.update("d", "boxes", {"label": "coach"}, where="label == 'bus'")
        assert rows(project, "boxes", "label") == ["coach", "car"]
        assert fl.Project.open(project.location).revision == before
    newest = project.log()[0]
    assert (newest, newest.parent, newest.message) == (change.revision, before, "relabel the buses")
    assert rows(project, "boxes", "revision") == [newest] * 2

    def fail_midway():
        with project.commit("never"):
            project.delete("d", "boxes", "frame == 0")
            raise KeyError

    with pytest.raises(KeyError):
        fail_midway()
    assert project.revision == newest
    assert not project.gc().postponed


def test_diff_counts_and_lists_rows(project):
    before = project.append("d", "boxes", [box(frame=i, label="bus") for i in range(4)])
    project.update("d", "boxes", {"label": "car", "mine": 1}, where="frame == 1")
    project.delete("d", "boxes", "frame == 2")
    project.append("d", "boxes", [box(frame=9)])
    after = project.compact()
    _, boxes = project.diff(before, after, rows=True)
    assert (boxes.added, boxes.removed, boxes.changed, boxes.added_columns) == (1, 1, 1, ["mine"])
    listed = [(row["change"], row["frame"], row["label"]) for row in boxes.rows.to_pylist()]
    assert listed == [
        ("added", 9, None),
        ("removed", 2, "bus"),
        ("before", 1, "bus"),
        ("after", 1, "car"),
    ]
    assert project.diff(project.log()[1], after) == []


@pytest.mark.parametrize("seed", range(3))
def test_random_edits_agree_with_a_list_in_every_kept_revision(project, seed):
    draw, model, history, serial = random.Random(seed), [], {}, 0
    for _ in range(70):
        action, cut = (
            draw.choices(
                ["append", "update", "delete", "compact", "gc", "tag"], [9, 2, 2, 1, 1, 1]
            )[0],
            draw.randrange(50),
        )
        if action == "append":
            fresh = [
                (serial + i, draw.randrange(50), "new") for i in range(draw.choice([1, 2, 30]))
            ]
            project.append(
                "d", "boxes", [box(frame=f, serial=n, label=text) for n, f, text in fresh]
            )
            model, serial = model + fresh, serial + len(fresh)
        elif action == "update" and model:
            project.update("d", "boxes", {"label": f"at {cut}"}, where=fl.boxes.frame > cut)
            model = [(n, f, f"at {cut}" if f > cut else text) for n, f, text in model]
        elif action == "delete":
            project.delete("d", "boxes", fl.boxes.frame.between(cut, cut + 5))
            model = [row for row in model if not cut <= row[1] <= cut + 5]
        elif action == "compact":
            project.compact()
        elif action == "gc":
            project.gc(keep=8, grace=0)
        elif action == "tag":
            project.tag(f"tag {len(history)} {cut} {draw.random()}")
        if serial:
            history[project.revision] = model
    reopened = fl.Project.open(project.location)
    assert reopened.verify().problems == []
    for revision in reopened.log():
        if revision.expired:
            assert not revision.tags
            with pytest.raises(fl.DataError, match="expired"):
                reopened.asof(revision)
        elif revision in history:
            assert (
                rows(reopened.asof(revision), "boxes", "serial", "frame", "label")
                == history[revision]
            )


def write_some(project, writer, count=12):
    for step in range(count):
        with project.commit():
            project.append("d", "boxes", [box(writer=writer, step=step)])
            project.update("d", "media", {"writes": fl.media.writes + 1})


def pool_of(processes):
    return ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"))


@pytest.mark.parametrize("make_pool", [ThreadPoolExecutor, pool_of])
def test_concurrent_writers_and_collection_lose_nothing(project, make_pool):
    project.add_column("d", "media", "writes", 0)
    with make_pool(3) as pool:
        writers = [pool.submit(write_some, project, writer) for writer in range(3)]
        while not all(writer.done() for writer in writers):
            reader = fl.Project.open(project.location).asof(project.revision)
            project.compact()
            project.gc(keep=3)
            assert len(rows(reader, "boxes", "id")) == rows(reader, "media", "writes")[0]
        assert [writer.result() for writer in writers] == [None] * 3
    assert sorted(rows(project, "boxes", "writer", "step")) == [
        (w, s) for w in range(3) for s in range(12)
    ]
    assert len(set(rows(project, "boxes", "id"))) == 36
    assert rows(project, "media", "writes") == [36, 36]
    assert project.verify().problems == []


def test_a_killed_writer_leaves_its_last_commit(project):
    program = f"""
import frameloom as fl
project = fl.Project.open({project.location!r})
while True:
    print(project.append("d", "boxes", [{box()!r}] * 3), flush=True)
"""
    for delay in (0, 0.003, 0.011, 0.03):
        with subprocess.Popen(
            [sys.executable, "-c", program], stdout=subprocess.PIPE, text=True
        ) as writer:
            acknowledged = [writer.stdout.readline().strip()]
            time.sleep(delay)
            writer.kill()
            acknowledged += writer.stdout.read().split()
        assert set(acknowledged) <= set(project.log())
        assert len(rows(project, "boxes", "id")) == 3 * (len(project.log()) - 2)
    assert not project.gc().postponed
    assert project.verify().problems == []


def test_gc_spares_readers_for_its_grace_and_then_frees_space(project):
    reader = project.asof(project.append("d", "boxes", [box(frame=i) for i in range(9)]))
    project.delete("d", "boxes", "frame > 0")
    assert project.gc().removed_files == 0
    assert project.gc(keep=1).items() >= {"expired_revisions": 3, "removed_files": 0}.items()
    assert len(rows(reader, "boxes", "x1")) == 9
    assert project.gc(grace=0).removed_bytes > 0
    assert rows(fl.Project.open(project.location), "boxes", "frame") == [0]


@pytest.mark.parametrize("seed", range(25))
def test_damage_is_found_and_never_changes_an_answer(project, seed):
    draw = random.Random(seed)
    project.append("d", "boxes", [box(frame=i, label=f"l{i}", track_id=i % 3) for i in range(50)])
    expected = project.table("d", "boxes")
    files = [
        path
        for folder in ("data", "objects", "revisions")
        for path in sorted(Path(project.location, folder).iterdir())
    ]
    victim = draw.choice(files)
    content = bytearray(victim.read_bytes())
    content[draw.randrange(len(content))] ^= 1 << draw.randrange(8)
    victim.write_bytes(content[: draw.choice([None, None, len(content) // 2])])
    assert victim.name in "".join(project.verify().problems)
    try:
        answer = fl.Project.open(project.location).table("d", "boxes")
    except fl.DataError as error:
        answer = str(error)
    assert victim.name in answer if isinstance(answer, str) else answer == expected


def test_a_later_format_is_refused(project):
    newest = max(Path(project.location, "log").iterdir())
    newest.write_text(newest.read_text().replace('"format":1', '"format":2'))
    with pytest.raises(fl.DataError, match=r"format 2.*upgrade"):
        fl.Project.open(project.location)


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    with minio(tmp_path_factory.mktemp("s3")) as (address, files):
        files.create_dir("bucket")
        yield address


@pytest.fixture
def bucket(endpoint, monkeypatch, tmp_path):
    for name, value in s3_environment(endpoint).items():
        monkeypatch.setenv(name, value)
    return f"s3://bucket/{tmp_path.name}"


def test_a_pushed_project_is_read_from_its_bucket(project, bucket):
    project.append("d", "boxes", [box(frame=4, label="bus", track_id=1)])
    project.append(
        "d", "embeddings", [{"media": "a", "frame": f, "vector": [1.0, f]} for f in range(5)]
    )
    project.tag("v1")
    assert project.push(bucket).revisions == 4
    assert project.push(bucket).files == 0
    project.append("d", "boxes", [box(frame=5)])
    assert project.push(bucket).revisions == 1
    there = fl.Project.open(bucket)
    assert there.log() == project.log()
    assert there.table("d", "boxes") == project.table("d", "boxes")
    query = there.asof("v1").visual.search([0, 1]).where("tracks.label == 'bus'")
    assert [batch.indices.tolist() for batch in query.to_numpy()] == [[4]]
    assert there.verify().problems == []


def test_a_project_is_read_from_a_web_server(project, server):
    first = project.append("d", "boxes", [box()])
    project.append("d", "boxes", [box()])
    for path in Path(project.location).rglob("*.*"):
        url = server.add(f"p/{path.relative_to(project.location)}", path.read_bytes())
    there = fl.Project.open(url[: url.index("/p/") + 2])
    assert there.asof(first[:6]).table("d", "boxes") == project.asof(first).table("d", "boxes")
    with pytest.raises(fl.IoError, match="read-only"):
        there.append("d", "boxes", [box()])


def try_push(project, target):
    try:
        return project.push(target).revision
    except fl.DataError as error:
        return str(error)


def test_of_racing_pushes_one_wins_and_the_rest_are_told(project, bucket, tmp_path):
    project.push(bucket)
    clones = [
        fl.Project.open(shutil.copytree(project.location, tmp_path / str(i))) for i in range(4)
    ]
    heads = [clone.append("d", "boxes", [box(frame=i)]) for i, clone in enumerate(clones)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(try_push, clones, [bucket] * 4))
    assert [result for result in results if result in heads] == [fl.Project.open(bucket).revision]
    assert sum("nothing was changed" in result for result in results) == 3
    assert [clone.revision for clone in clones] == heads


def test_writers_in_a_bucket_lose_nothing(project, bucket):
    project.add_column("d", "media", "writes", 0)
    project.push(bucket)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda writer: write_some(fl.Project.open(bucket), writer, 3), range(3)))
    there = fl.Project.open(bucket)
    assert (len(rows(there, "boxes", "id")), rows(there, "media", "writes")) == (9, [9, 9])


def test_an_overtaken_block_commits_what_it_was_given(project, tmp_path):
    vector, labels = np.zeros((1, 2), np.float32), tmp_path / "labels.csv"
    with project.commit() as change:
        for frame in range(3):
            vector[:] = frame + 1
            project.append("d", "embeddings", {"media": ["a"], "frame": [frame], "vector": vector})
            labels.write_text(f"media,frame,quality\na,{frame},1\n")
            project.import_annotations("d", labels)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda frame: change.append("d", "boxes", [box(frame=frame)]), range(40)))
        fl.Project.open(project.location).append("d", "boxes", [box()])
    assert rows(project, "embeddings", "vector") == [[1, 1], [2, 2], [3, 3]]
    assert rows(project, "frames", "frame") == [0, 1, 2]
    assert len(set(rows(project, "boxes", "id"))) == 41


def test_a_block_that_rests_on_stale_rows_is_refused(project):
    def relabel(meanwhile):
        with project.commit():
            project.update("d", "boxes", project.table("d", "boxes").to_pandas().assign(score=1.0))
            fl.Project.open(project.location).update("d", meanwhile, {"label": "fixed"})

    project.append("d", "boxes", [box()])
    with pytest.raises(fl.DataError, match="another writer"):
        relabel("boxes")
    relabel("media")
    assert rows(project, "boxes", "label", "score") == [("fixed", 1)]


def test_collection_expires_nothing_that_a_copy_has(project, tmp_path):
    pushed = project.append("d", "boxes", [box()])
    project.push(tmp_path / "copy")
    for _ in range(3):
        project.append("d", "boxes", [box()])
    project.gc(keep=1, grace=0)
    project.push(tmp_path / "copy")
    copy = fl.Project.open(tmp_path / "copy")
    assert [revision.expired for revision in copy.log()] == [False, True, True, False, False, False]
    assert (len(rows(copy.asof(pushed), "boxes", "id")), copy.verify().problems) == (1, [])
