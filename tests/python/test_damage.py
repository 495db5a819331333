"""Damaged files give no crash, hang or wrong answer. DAMAGE_CASES and DAMAGE_SEED run others."""

import collections
import json
import os
import struct
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import damage
import frameloom as fl
from damage_cases import KINDS
from footage import VP8, packets, x264, yuv_bytes
from labelled import box, written
from pictures import photo, saved

CASES, SEED = int(os.environ.get("DAMAGE_CASES", "400")), os.environ.get("DAMAGE_SEED", "0")
SHARES = {"videos": 0.27, "images": 0.15, "labels": 0.25, "projects": 0.15}
SHARES |= {"manifests": 0.15, "loader states": 0.03}


@pytest.mark.parametrize("kind", SHARES)
def test_damage_is_refused_or_harmless(kind, encode, tmp_path, monkeypatch):
    # Each of glibc's arenas takes address space, and there are more on a larger machine.
    monkeypatch.setenv("MALLOC_ARENA_MAX", "2")
    (folder := tmp_path / "clean").mkdir()
    KINDS[kind].prepare(folder, encode)
    found = damage.outcomes(kind, folder, SEED, round(CASES * SHARES[kind]))
    counts = collections.Counter(outcome.split(":")[0] for _, outcome in found)
    print(kind, dict(counts))
    faults = [f"{case}: {outcome}" for case, outcome in found if outcome.startswith("FAULT")]
    assert not faults, "\n".join(faults)
    assert counts["refused"] > 0


@pytest.fixture
def searched(project):
    vectors = np.eye(4, dtype=np.float32) + np.float32(0.123)
    project.append("d", "embeddings", {"frame": range(4), "vector": vectors}, media="a.mp4")
    return Path(project.location), vectors


@pytest.mark.parametrize("part", ["frame", "code", "vector"])
def test_search_notices_damage(searched, part):
    root, vectors = searched
    (codes,) = root.glob("data/*.codes")
    (table,) = map(Path, fl.Project.open(root).files("d", "embeddings"))
    path = table if part == "vector" else codes
    data = bytearray(path.read_bytes())
    if part == "frame":  # Both the first and the last of the best row.
        data[24 + 4 * 12] = data[24 + 4 * 16] = 9
    elif part == "code":
        data[-4 * 64] = 0x81
    else:
        data[data.index(vectors[0].tobytes()) + 5] ^= 0x40
    path.write_bytes(data)
    with pytest.raises(fl.DataError, match="damaged"):
        fl.Project.open(root).visual.search(vectors[0], 1).to_arrow()


def test_a_lost_log_entry_does_not_bring_back_an_old_revision(searched):
    root, _ = searched
    (root / "log" / "000000000001.json").unlink()
    with pytest.raises(fl.DataError, match=r"001\.json: the project lacks this file"):
        fl.Project.open(root)


def test_a_parquet_file_is_held_to_its_checksums(project, tmp_path):
    table = pa.Table.from_pylist([box(score=0.123)])
    options = {"compression": "none", "write_statistics": False, "write_page_checksum": True}
    pq.write_table(table, path := tmp_path / "a.parquet", **options)
    path.write_bytes(path.read_bytes().replace(struct.pack("d", 0.123), struct.pack("d", 0.5)))
    with pytest.raises(fl.DataError, match=r"a\.parquet: .*checksum"):
        project.import_annotations("d", path)


def test_frames_that_a_demuxer_steps_over_at_the_start_are_missed(encode):
    flash = encode(x264(gop=6), "flv", 18, (64, 64))
    at, data = packets(flash)[1][0] + 20, flash.read_bytes()
    webm = encode(f"{VP8} -g 6 -cluster_time_limit 100", "webm", 18, (64, 64)).read_bytes()
    cluster = b"\x1f\x43\xb6\x75"
    for hurt in data[:at] + b"..." + data[at:], webm.replace(cluster, bytes(4), 1):
        with pytest.raises(fl.MediaError, match="damaged"):
            fl.Video(hurt)


def test_a_gif_is_refused_if_cut_and_not_for_its_trailer():
    data = saved(photo(size=(24, 24)), "GIF")
    assert len(fl.Video(data[:-1])) == 1
    for kept in range(len(data) - 200, len(data) - 1, 9):
        with pytest.raises(fl.MediaError, match="cut"):
            fl.Video(data[:kept])


def test_json_lines_are_objects_of_some_depth(project, tmp_path):
    fine = json.dumps({"media": "a", "note": '\\"' + "[" * 99})
    path = written(tmp_path / "a.jsonl", f'{fine}\n{{"note": {"[" * 50_000}{"]" * 50_000}}}')
    with pytest.raises(fl.DataError, match="line 2: it is nested"):
        project.import_annotations("d", path)
    with pytest.raises(fl.DataError, match="line 1: each line must be one JSON object"):
        project.import_annotations("d", written(path, "null"))


def test_a_picture_that_lost_its_slices_keeps_its_number(encode):
    path = encode(x264(gop=6), "mkv", 18, (64, 64))
    data = bytearray(path.read_bytes())
    data[packets(path)[7][0] + 8] = 12  # The type of its NAL unit is now filler.
    later = range(12, 18)
    assert np.array_equal(yuv_bytes(fl.Video(data), later), yuv_bytes(fl.Video(path), later))
    with pytest.raises(fl.MediaError):
        fl.Video(data).read()


def test_a_log_entry_names_only_hashes(project):
    entry = max(Path(project.location, "log").iterdir())
    written(entry, json.loads(entry.read_text()) | {"state": "\0"})
    with pytest.raises(fl.DataError, match="not hexadecimal"):
        fl.Project.open(project.location)


def test_a_missing_manifest_is_a_failure_of_io(tmp_path):
    with pytest.raises(fl.IoError, match=r"nope\.json: cannot read: No such file"):
        fl.replay(tmp_path / "nope.json")
