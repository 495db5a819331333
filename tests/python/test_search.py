"""Search against NumPy, and embedding with callables and real models."""

import pickle

import numpy as np
import pytest

import frameloom as fl
from footage import host
from labelled import FRAMES, Street, copies, name, rows


def cosines(vectors, wanted):
    vectors, wanted = np.asarray(vectors, np.float64), np.asarray(wanted, np.float64)
    return vectors @ wanted / np.linalg.norm(vectors, axis=1) / np.linalg.norm(wanted)


def add_vectors(project, sources, vectors, **options):
    places = np.arange(len(vectors))
    table = {
        "media_id": places // FRAMES % sources,
        "frame": places % FRAMES,
        "vector": vectors,
        "row": places,
    }
    return project.append("d", "embeddings", table, **options)


@pytest.mark.parametrize(("width", "spread"), [(3, 1), (64, 1), (100, 1e-3), (513, 0.05)])
def test_exact_search_gives_the_true_best(project, width, spread):
    draw = np.random.default_rng(width)
    lengths = 10 ** draw.uniform(-3, 3, (9000, 1))
    vectors = (
        (draw.normal(size=width) + spread * draw.normal(size=(9000, width))) * lengths
    ).astype(np.float32)
    add_vectors(project, 2, vectors)
    for k in (1, 100, 20_000):
        wanted = draw.normal(size=width).astype(np.float32)
        found = project.visual.search(wanted, k).select("row").to_arrow()
        scores = cosines(vectors, wanted)
        np.testing.assert_allclose(found["score"], np.sort(scores)[::-1][:k], atol=2e-7)
        np.testing.assert_allclose(found["score"], scores[found["row"].to_numpy()], atol=2e-7)


def test_filters_come_before_the_top_k(encode, tmp_path):
    street, draw = Street(tmp_path, encode(), seed=2), np.random.default_rng(0)
    vectors, wanted = draw.normal(size=(5 * FRAMES, 16)), draw.normal(size=16)
    add_vectors(street.project, 5, vectors)
    scores = dict(
        zip(
            ((m, f) for m in street.names for f in range(FRAMES)),
            cosines(vectors, wanted),
            strict=True,
        )
    )
    search = street.project.visual.search(wanted, 5)

    def found(query, *columns):
        return [
            (name(row["media"]), *map(row.get, columns)) for row in query.to_arrow().to_pylist()
        ]

    def best(keys):
        return sorted(keys, key=lambda key: -scores[key[0], key[-1]])[:5]

    good = [
        key
        for key, quality in street.quality.items()
        if quality > 0.8 and street.cameras[key[0]] > 0
    ]
    assert found(search.where("quality > 0.8 and camera > 0"), "frame") == best(good)
    assert found(search.where("embeddings.row % 7 == 0"), "frame") == best(list(scores)[::7])
    peaks = []
    for media, track in street.tracks:
        frames = [b["frame"] for b in street.boxes if (b["media"], b["track_id"]) == (media, track)]
        peaks.append(best([(media, track, f) for f in range(min(frames), max(frames) + 1)])[0])
    assert found(search.each("tracks"), "track_id", "frame") == best(peaks)
    part = street.project.visual.split(1, 1, seed=1, by="media")[0]
    assert found(part.search(wanted, 5), "frame") == best(
        key for key in scores if key[0] in map(name, part.media)
    )

    clips = pickle.loads(pickle.dumps(search.sample(clip=0.4, fps=12.5)))
    batch = next(iter(clips.to_numpy(5)))
    assert all(frame in clip for (_, frame), clip in zip(best(scores), batch.indices, strict=True))
    np.testing.assert_allclose(
        batch.columns.score, [scores[key] for key in best(scores)], atol=1e-6
    )


def test_search_touches_no_pixels_and_follows_edits(project, clips):
    add_vectors(project, 2, np.eye(100, dtype=np.float32))
    before = project.revision
    for path in clips:
        path.unlink()
    project.delete("d", "embeddings", "frame == 7")
    wanted = np.eye(100)[7] + np.eye(100)[58] / 2
    assert project.visual.search(wanted, 1).to_arrow()["frame"].to_pylist() == [8]
    assert project.asof(before).visual.search(wanted, 1).to_arrow()["frame"].to_pylist() == [7]


def test_models_are_kept_apart(project):
    add_vectors(project, 2, np.ones((3, 4)), model="small")
    add_vectors(project, 2, np.ones((3, 8)), model="large")
    assert rows(project, "embeddings", "model") == ["large"] * 3 + ["small"] * 3
    assert project.visual.search(np.ones(4), model="small").count() == 3
    for options, message in [
        ({}, "model= says which"),
        ({"model": "large"}, "has 4 values.*have 8"),
    ]:
        with pytest.raises(ValueError, match=message):
            project.visual.search(np.ones(4), **options)
    with pytest.raises(ValueError, match="search by a vector"):
        project.visual.search("a bus", model="small")
    for vectors, message in [
        (np.ones((1, 5)), "has 5 values"),
        (np.full((1, 4), np.nan), "not finite"),
    ]:
        with pytest.raises(fl.DataError, match=message):
            add_vectors(project, 2, vectors, model="small")


def test_the_approximate_index_finds_nearly_all(project):
    draw = np.random.default_rng(0)
    vectors = (draw.normal(size=(20_000, 8)) @ draw.normal(size=(8, 48))).astype(np.float32)
    add_vectors(project, 2, vectors)
    project.build_index("d")
    assert project.build_index("d").changes == []
    add_vectors(project, 2, -vectors[:1])
    hits = 0
    for wanted in vectors[:30] + draw.normal(size=(30, 48)):
        for query in (project.visual, project.visual.where("frames.frame < 20")):
            exact, near = (
                query.search(wanted, 10, approximate=flag).to_arrow() for flag in (False, True)
            )
            hits += len(set(exact["score"].to_pylist()) & set(near["score"].to_pylist()))
        assert max(near["frame"].to_pylist()) < 20
    assert hits >= 0.95 * 600
    assert (
        project.visual.search(-vectors[0], 1, approximate=True).to_arrow()["score"][0].as_py()
        > 0.9999
    )


def thumbnail(pictures):
    return host(pictures)[:, :, ::32, ::32].reshape(len(pictures), -1) - 128.0


def test_a_callable_embeds_what_is_new(project, clips, device):
    revision = project.embed("d", thumbnail, every="0.5s", device=device)
    assert (
        rows(project, "embeddings", "frame", "model")
        == [(f, "thumbnail") for f in (0, 12, 25, 37)] * 2
    )
    expected = thumbnail(
        fl.Video(clips[0]).read([0, 12, 25, 37], resize=(224, 224), device=device).data
    )
    assert np.array_equal(rows(project, "embeddings", "vector")[:4], expected)
    assert project.embed("d", thumbnail, every="0.5s") == revision
    project.add_media("d", copies(clips[0], clips[0].parent, ["c.mp4"]))
    assert project.embed("d", thumbnail, every="0.5s").changes[0].rows == 4
    picture = fl.Video(clips[0]).read([25]).data[0]
    assert project.visual.search(picture, 3).to_arrow()["frame"].to_pylist() == [25] * 3
    with pytest.raises(fl.DataError, match="another model"):
        project.embed("d", lambda pictures: -thumbnail(pictures), name="thumbnail", every="0.5s")


def test_interrupted_embedding_resumes(project):
    calls = []

    def flaky(pictures):
        calls.append(len(pictures))
        if len(calls) == 4:
            raise KeyboardInterrupt
        return thumbnail(pictures)

    with pytest.raises(KeyboardInterrupt):
        project.embed("d", flaky, every=None, batch=10)
    assert len(rows(project, "embeddings", "frame")) == 30
    project.embed("d", flaky, every=None, batch=10)
    assert rows(project, "embeddings", "media_id", "frame") == [
        (m, f) for m in (0, 1) for f in range(FRAMES)
    ]
    assert sum(calls[4:]) == 70 + 1  # One stored frame shows that the model is the same.


def test_unreadable_media_can_be_left_out_of_embedding(project, clips):
    clips[0].unlink()
    with pytest.raises(fl.IoError, match=r"a\.mp4"):
        project.embed("d", thumbnail)
    revision = project.embed("d", thumbnail, on_error="skip")
    assert [(name(some.source), some.rows) for some in revision.left_out] == [("a.mp4", 2)]
    assert rows(project, "embeddings", "media_id") == [1, 1]


def test_a_torch_module_embeds_in_its_own_place(project, device):
    import torch

    module = torch.nn.Sequential(
        torch.nn.Conv2d(3, 4, 8, 8), torch.nn.Dropout(), torch.nn.Flatten()
    ).to(device)
    project.embed("d", module, resize=(16, 16), normalize="imagenet")
    assert module.training
    batch = next(
        iter(
            project.visual.sample(every=1)
            .transform(resize=(16, 16), normalize="imagenet")
            .to_tensor(4, device=device)
        )
    )
    np.testing.assert_allclose(
        rows(project, "embeddings", "vector"), host(module.eval()(batch.data).detach()), atol=1e-3
    )


def embed_or_skip(project, model, **options):
    try:
        return project.embed("d", model, **options)
    except fl.IoError as error:
        if "cannot load the model" not in str(error):
            raise
        pytest.skip(str(error))


def test_text_finds_captions_with_a_real_model(project):
    texts = ["a bus waits at a crossing", "someone slices an onion", "a puppy chases a ball"]
    project.append(
        "d", "captions", [{"media": "a", "start": 0, "end": 1, "text": text} for text in texts]
    )
    model = "sentence-transformers/all-MiniLM-L6-v2"
    embed_or_skip(project, model, of="captions")

    def best(text):
        return (
            fl.Project.open(project.location).visual.search(text, 1).to_arrow()["text"].to_pylist()
        )

    assert [best(text)[0] for text in ("public transport", "cooking", "dog playing")] == texts
    project.update("d", "captions", {"text": "snow on a mountain"}, where="contains(text, 'onion')")
    assert project.embed("d", model, of="captions").changes[0].rows == 1
    assert best("winter in the alps") == ["snow on a mountain"]


def test_the_default_model_finds_real_footage_by_text_and_picture(real_footage, tmp_path):
    import torch
    import transformers

    project = fl.Project.create(tmp_path / "project")
    project.add_media("d", real_footage)
    embed_or_skip(project, None, every="1min")
    for text, expected in [
        ("a dog", "dog.mp4"),
        ("driving on a motorway", "highway.mp4"),
        ("water bottles", "bottles.mp4"),
    ]:
        assert name(project.visual.search(text, 1).media[0]) == expected
    picture = fl.Video(real_footage[0]).read([0]).data[0]
    assert project.visual.search(picture, 1).media == [str(real_footage[0])]

    model = rows(project, "embeddings", "model")[0]
    pixels = transformers.AutoImageProcessor.from_pretrained(model)(picture, return_tensors="pt")
    with torch.no_grad():
        theirs = (
            transformers.AutoModel.from_pretrained(model).get_image_features(**pixels).pooler_output
        )
    assert cosines(theirs, rows(project, "embeddings", "vector")[0])[0] > 0.995
