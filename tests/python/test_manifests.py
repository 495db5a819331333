"""Manifests, replay, resuming, and the page of a plan."""

import itertools
import json
import shutil
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import pytest

import frameloom as fl
from footage import host, packets, x264
from labelled import FRAMES, Street, box, copies
from pictures import photo

AUGMENT = {
    "flip_x": 0.5,
    "affine": {"degrees": 8},
    "color_jitter": {"hue": 0.1},
    "reverse": 0.5,
    "seed": 41902,
}


@pytest.fixture
def street(encode, tmp_path):
    made = Street(tmp_path, encode(x264()), seed=1)
    places = np.arange(5 * FRAMES)
    vectors = np.random.default_rng(0).normal(size=(len(places), 8))
    made.project.append(
        "d",
        "embeddings",
        {"media_id": places // FRAMES, "frame": places % FRAMES, "vector": vectors},
    )
    return made


def test_a_manifest_replays_in_a_new_process_after_later_commits(street, device, tmp_path):
    project, revision = street.project, street.project.revision
    query = (
        project.visual.search(np.ones(8) / 3)
        .where(fl.tracks.label != "car")
        .select("label")
        .split(9, 1, by="item")[0]
    )
    query = query.sample(clip=0.4, fps=8, short="pad").transform(
        crop="track", margin=0.2, smooth=0.2, resize=(32, 32), augment=AUGMENT
    )
    loader = query.to_tensor(
        3, device=device, dtype="float16", shuffle=True, annotations="boxes.score > 0.2"
    )
    loader.set_epoch(5)
    batch = list(loader)[1]
    (tmp_path / "m.json").write_text(json.dumps(batch.manifest))
    project.delete("d", "boxes", "frame >= 0")
    project.compact()

    again = fl.replay(tmp_path / "m.json")
    assert (type(again.data), again.data.device) == (type(batch.data), batch.data.device)
    assert again.manifest | {"output": None} == batch.manifest | {"output": None}
    assert host(again.data).tobytes() == host(batch.data).tobytes()
    assert np.array_equal(host(again.boxes.xyxy), host(batch.boxes.xyxy))
    assert (again.columns.label, again.columns.score.tolist()) == (
        batch.columns.label,
        batch.columns.score.tolist(),
    )
    subprocess.run(
        [sys.executable, "-m", "frameloom", "replay", "m.json", "-o", "m.npy"],
        cwd=tmp_path,
        check=True,
    )
    assert np.load(tmp_path / "m.npy").tobytes() == host(batch.data).tobytes()
    moved = shutil.move(project.location, tmp_path / "moved")
    assert fl.replay(batch.manifest, project=moved).media == batch.media

    manifest, sample = batch.manifest, batch.manifest["samples"][0]
    assert (manifest["project"]["revision"], manifest["transform"]["seed"]) == (revision, 41902)
    assert (sample["frames"], sample["track_id"]) == (batch.indices[0].tolist(), batch.track_ids[0])
    assert -8 <= sample["drawn"]["3"][0] <= 8
    assert 5 < len(str(manifest).splitlines()) < 12
    assert "tracks.label != 'car'" in str(manifest)


def test_the_byte_ranges_of_a_manifest_suffice(encode):
    path = encode(x264())
    (batch,) = fl.scan(path).sample(indices=[14, 40]).to_numpy()
    content = path.read_bytes()
    blanked, ranges = bytearray(content), batch.manifest["samples"][0]["byte_ranges"]
    for offset, size in packets(path):
        if not any(first <= offset < end for first, end in ranges):
            blanked[offset : offset + size] = bytes(size)
    assert sum(end - first for first, end in ranges) < len(content) / 2
    assert np.array_equal(fl.Video(bytes(blanked)).read([14, 40]).data, batch.data[0])


def test_a_scan_replays_from_any_folder(clips, server, tmp_path, monkeypatch, device):
    (folder := tmp_path / "images").mkdir()
    for number in range(3):
        photo(number).save(folder / f"{number}.jpg")
    url = server.add("v.mp4", clips[0].read_bytes())
    monkeypatch.chdir(tmp_path)
    queries = [
        fl.scan("clips/*.mp4").sample(frames=2),
        fl.scan("images"),
        fl.scan("images", sequence=True, fps=3),
        fl.scan(url),
    ]
    batches = [
        next(iter(q.transform(crop="random_resized", resize=(20, 30)).to_tensor(2, device=device)))
        for q in queries
    ]
    monkeypatch.chdir("/")
    for batch in batches:
        again = fl.replay(json.loads(json.dumps(batch.manifest)))
        assert np.array_equal(host(again.data), host(batch.data))
        assert (again.media, again.times.tolist()) == (batch.media, batch.times.tolist())


def test_sources_that_a_manifest_cannot_hold_are_given_again(clips, server):
    signed = server.add("v.mp4", content := clips[0].read_bytes()) + "?signature=hush"
    (batch,) = fl.scan([content, signed]).sample(frames=1).to_numpy(2)
    assert "hush" not in json.dumps(batch.manifest)
    with pytest.raises(fl.IoError, match=r"<bytes>.*sources="):
        fl.replay(batch.manifest)
    again = fl.replay(
        batch.manifest, sources=dict(zip(batch.media, [content, signed], strict=True))
    )
    assert np.array_equal(again.data, batch.data)


def test_replay_names_the_source_that_changed(project, clips, encode):
    manifests = [
        next(iter(query.sample(frames=1).to_numpy(2))).manifest
        for query in (project.visual, fl.scan(clips))
    ]
    shutil.copy(encode("-crf 30"), clips[1])
    for manifest in manifests:
        with pytest.raises(fl.IoError, match=r"b\.mp4: the source changed"):
            fl.replay(manifest)


@pytest.mark.parametrize(
    "damage",
    [
        lambda m: m.update(format=2),
        lambda m: m.pop("transform"),
        lambda m: m["transform"].update(version=9),
        lambda m: m["samples"][0].update(item=99),
        lambda m: m["samples"][0].update(draws="?"),
        lambda m: m["samples"][0].update(frames=[50]),
        lambda m: m["samples"][0].update(drawn={"0": [1]}),
        lambda m: m["output"].update(shape=[1, 3, 8, 8]),
        lambda m: m.update(query=json.loads("[" * 99 + "]" * 99)),
        lambda m: m.update(samples=[]),
        lambda m: m.pop("output"),
    ],
)
def test_a_damaged_manifest_is_refused(project, damage):
    manifest = json.loads(json.dumps(next(iter(project.visual.to_numpy())).manifest))
    damage(manifest)
    with pytest.raises(ValueError, match="not a manifest"):
        fl.replay(manifest)


@pytest.mark.parametrize("order", [{}, {"shuffle": True}, {"shuffle_window": 4}])
def test_a_loader_resumes_without_decoding_what_it_skips(street, order):
    query = street.project.visual.sample(clip=0.2, every=0.4).transform(
        resize=(8, 8), augment=AUGMENT
    )

    def samples(batches):
        return [sample.tobytes() for batch in batches for sample in batch.data]

    loader = query.to_numpy(4, seed=3, **order)
    first, second = samples(loader), samples(loader)
    loader.set_epoch(0)
    taken = samples(itertools.islice(loader, 5))
    state = json.loads(json.dumps(loader.state_dict()))
    resumed = query.to_numpy(3, seed=3, **order)
    resumed.load_state_dict(state)
    resumed.set_epoch(0)
    assert taken + samples(resumed) == first
    assert resumed.stats.frames_decoded < 5 * 24
    assert resumed.state_dict().items() >= {"epoch": 1, "position": 0}.items()
    assert samples(resumed) == second
    with pytest.raises(ValueError, match="other samples"):
        query.to_numpy(4, seed=4, **order).load_state_dict(state)


@pytest.mark.parametrize(
    ("saved", "other"),
    [
        ({"indices": [1]}, {"indices": [5]}),
        ({"times": [0.1]}, {"times": [0.5]}),
        ({"clip": 0.4, "start": 0}, {"clip": 0.4, "start": 1}),
        ({"clip": 0.4, "start": [0]}, {"clip": 0.4, "start": [1]}),
        ({"clip": 0.4, "short": "pad"}, {"clip": 0.4, "short": "loop"}),
    ],
)
def test_the_state_of_another_sampling_is_refused(encode, saved, other):
    scan = fl.scan([encode(x264())])
    state = scan.sample(**saved).to_numpy().state_dict()
    loader = scan.sample(**saved).to_numpy()
    loader.load_state_dict(state)
    (batch,) = loader
    assert fl.replay(batch.manifest).manifest["sampling"] == batch.manifest["sampling"]
    assert "sample 0" in str(batch.manifest)
    with pytest.raises(ValueError, match="other samples"):
        scan.sample(**other).to_numpy().load_state_dict(state)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_the_page_of_a_plan_traces_a_real_file_and_keeps_markup_as_text(encode, tmp_path, device):
    label, file = "<script>document.title='hit'</script>&amp;", "<img src=x onerror=alert(1)>.mp4"
    project = fl.Project.create(tmp_path / "p")
    project.add_media("d", copies(encode(x264()), tmp_path, [file]))
    project.append("d", "boxes", [box(file, frame, label=label, track_id=1) for frame in (0, 49)])
    query = project.visual.where(fl.tracks.label == label).sample(indices=[8, 20])
    query.explain(device=device).save(tmp_path / "plan.html")
    page = Page((tmp_path / "plan.html").read_text())
    assert not {"script", "img", "link"} & {tag for tag, _ in page.tags}
    assert label.replace("'", "''") in page.text
    assert file in page.text
    fates = [
        attributes["class"] for tag, attributes in page.tags if tag == "rect" and "y" in attributes
    ]
    stats = next(iter(query.to_tensor(device=device))).stats
    assert [frame for frame, fate in enumerate(fates) if fate == "wanted"] == [8, 20]
    assert (fates.count("decoded") + 2, fates.count("skipped")) == (
        stats.frames_decoded,
        stats.frames_dropped,
    )
