"""Frame and pixel budgets, against qwen-vl-utils and a processor of transformers."""

import pickle
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import frameloom as fl
from footage import host, largest_gap, x264
from frameloom.compat import qwen_vl_utils as compat

EXAMPLE = Path(__file__).parents[2] / "examples" / "vision_language.py"


@pytest.fixture(scope="module")
def qwen():
    pytest.importorskip("torchcodec")
    return pytest.importorskip("qwen_vl_utils.vision_process")


@pytest.mark.parametrize(("count", "rate"), [(3, 25), (50, 25), (1001, "30000/1001"), (9000, 12)])
def test_the_frames_are_qwens(count, rate, encode, qwen):
    video = fl.Video(
        encode("-c:v libx264 -preset ultrafast", frames=count, size=(16, 16), rate=rate)
    )
    draw, fps = random.Random(count), video.info.fps
    for _ in range(1500):
        ours, theirs = {}, {}
        limits = [("min_frames", draw.randint(1, 40)), ("max_frames", draw.randint(1, 900))]
        by_rate = [("fps", draw.choice([0.5, 1, 2, draw.uniform(0.1, 40)])), *limits]
        for key, value in draw.choice(
            [by_rate, [("nframes", draw.randint(1, min(count, 800) + 2))]]
        ):
            if draw.random() < 0.7:
                theirs[key] = ours[key.removeprefix("n")] = value
        for key in ("start", "end"):
            if draw.random() < 0.4:
                theirs[f"video_{key}"] = ours[key] = round(draw.uniform(-0.1, 1.1) * count / fps, 1)
        budget = fl.FrameBudget(**ours).native()
        try:
            first, last, spanned = qwen.calculate_video_frame_range(theirs, count, fps)
            taken = qwen.smart_nframes(theirs, spanned, fps)
        except ValueError:
            with pytest.raises(ValueError, match=r"\.mp4: cannot take"):
                video._video.indices_for(budget)
            continue
        expected = torch.linspace(first, last, taken).round().long().tolist()
        assert video._video.indices_for(budget).tolist() == expected, ours


def test_the_sizes_are_qwens(encode, qwen):
    video, draw = fl.Video(encode(frames=1, size=(16, 16))), random.Random(0)
    for _ in range(300):
        size, multiple = (draw.randint(30, 2200), draw.randint(30, 2200)), draw.choice([14, 28, 32])
        if draw.random() < 0.3:
            size = (size[0] // 14 * 14, size[1] // 16 * 16)
        least = draw.randint(4, 200) * multiple**2
        most = draw.randint(least, least * 5)
        # It gives a very thin picture a side of 0.
        expected = tuple(
            side or multiple for side in qwen.smart_resize(*size, multiple, least, most)
        )
        steps = [fl.Resize(size), fl.PixelBudget(multiple, least, most)]
        assert video.read(transform=steps).data.shape[2:] == expected


@pytest.mark.parametrize(
    "element",
    [
        {},
        {"nframes": 7, "max_pixels": 40 * 28 * 28, "min_pixels": 4 * 28 * 28},
        {"fps": 5, "video_start": 0.3, "video_end": 1.7},
        {"fps": 9, "total_pixels": 100_000, "min_pixels": 3136},
        {"fps": 9, "total_pixels": 1000, "min_pixels": 20_000},
        {"nframes": 2, "min_pixels": 900_000, "max_pixels": 5_000_000},
        {"resized_height": 100, "resized_width": 300.0},
        {"nframes": 6.8, "min_frames": None},
        {"fps": 0.1, "min_frames": 2.5, "max_frames": sys.maxsize},
        {"fps": 9, "min_frames": 0, "max_frames": 5.9},
    ],
    ids=str,
)
@pytest.mark.parametrize("patch", [14, 16])
def test_fetch_video_agrees_with_qwen(element, patch, encode, qwen):
    element = element | {"video": f"file://{encode(x264())}"}
    ((ours, metadata), rate), ((theirs, expected), their_rate) = (
        library.fetch_video(element, patch, True, True) for library in (compat, qwen)
    )
    assert (ours.shape, ours.dtype, rate) == (theirs.shape, theirs.dtype, their_rate)
    assert metadata | {"video_backend": "torchcodec"} == expected
    assert (ours - theirs).abs().mean() < 1.5


def test_fetch_video_counts_at_qwens_rate(encode, qwen):
    element = {"video": str(encode(f"{x264()} -output_ts_offset 0.28")), "fps": 5}
    ((_, ours), rate), ((_, theirs), their_rate) = (
        library.fetch_video(element, 14, True, True) for library in (compat, qwen)
    )
    assert len(theirs["frames_indices"]) == 8, "its rate is a hair above 25, so this is not 10"
    assert (ours | {"video_backend": "torchcodec"}, rate) == (theirs, their_rate)


def test_the_functions_for_pictures_are_qwens_own(qwen):
    from frameloom.compat.qwen_vl_utils import smart_resize

    assert smart_resize is qwen.smart_resize
    assert not hasattr(compat, "fetch_audio")


def test_real_footage_looks_as_it_does_to_qwen(real_footage, qwen):
    element = {"video": str(real_footage[0]), "nframes": 4, "video_end": 1}
    ours, theirs = compat.fetch_video(element), qwen.fetch_video(element)
    assert (ours - theirs).abs().mean() < 1.5
    assert (ours - theirs).abs().flatten()[::7].quantile(0.999) <= 4


def test_process_vision_info_agrees_with_qwen(encode, qwen):
    video = {"type": "video", "video": str(encode()), "max_pixels": 120_000}
    picture = {"type": "image", "image": str(encode(suffix="png", frames=1))}
    listed = {"video": [picture["image"]] * 2}
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [video, picture, listed, {"type": "text", "text": "What?"}]},
    ]
    for given in (messages, [messages, messages]):
        ours, theirs = (one.process_vision_info(given, True) for one in (compat, qwen))
        assert ours[0] == theirs[0]
        assert [one.shape for one in ours[1]] == [one.shape for one in theirs[1]]
        assert ours[2] == theirs[2]
    assert compat.process_vision_info(messages[:1]) == (None, None)


def test_a_query_gives_what_a_read_does_and_replays(clips, device):
    frames, pixels = fl.FrameBudget(fps=5), fl.PixelBudget(min_pixels=3136, total_pixels=50_000)
    read = fl.Video(clips[0]).read(frames, resize=pixels)
    assert read.indices.tolist() == [0, 5, 11, 16, 22, 27, 33, 38, 44, 49]
    assert read.times == pytest.approx(read.indices / 25)
    exact = fl.Video(clips[0]).read(read.indices, resize=(84, 84), interpolation="bicubic")
    assert np.array_equal(read.data, exact.data)

    query = pickle.loads(
        pickle.dumps(fl.scan(clips).sample(frames=frames).transform(resize=pixels))
    )
    (batch,) = query.to_tensor(2, device=device)
    assert batch.indices.tolist() == [read.indices.tolist()] * 2
    assert largest_gap(batch.data[1], read.data) <= 1
    assert np.array_equal(host(fl.replay(batch.manifest).data), host(batch.data))
    assert "5 frames a second" in str(query.explain())


def test_a_budget_stays_within_its_item(project):
    project.append("d", "captions", [{"media": "a.mp4", "start": 0.4, "end": 1.2, "text": "x"}])
    (batch,) = project.visual.each("captions").sample(frames=fl.FrameBudget(4)).to_numpy()
    assert batch.indices.tolist() == [[10, 16, 23, 29]]


@pytest.mark.parametrize(
    "options",
    [
        {"frames": fl.FrameBudget(4, fps=2)},
        {"frames": fl.FrameBudget(fps=0)},
        {"frames": fl.FrameBudget(multiple=0)},
        {"frames": fl.FrameBudget(start=float("nan"))},
        {"frames": fl.FrameBudget(), "clip": 1},
    ],
)
def test_bad_frame_budgets_are_refused(options, clips):
    with pytest.raises(ValueError, match=r"fps|frames|NaN|no other way"):
        fl.scan(clips).sample(**options)


@pytest.mark.parametrize("arguments", [(0,), (28, 10, 5), (28, None, 0), (28, 1e12)])
def test_bad_pixel_budgets_are_refused(arguments, clips):
    with pytest.raises(ValueError, match=r"pixel"):
        fl.Video(clips[0]).read([0], resize=fl.PixelBudget(*arguments))


def test_a_processor_makes_the_same_patches_as_from_qwen(encode, qwen):
    processor = pytest.importorskip("transformers").Qwen3VLVideoProcessor()
    video = fl.Video(encode())
    frames = video.read(fl.FrameBudget(fps=3), resize=fl.PixelBudget(32), array="torch")
    ours, theirs = (
        processor(
            videos=[data],
            video_metadata=[metadata],
            do_resize=False,
            do_sample_frames=False,
            return_metadata=True,
        )
        for data, metadata in [
            (frames.data, video.metadata_for(frames.indices)),
            qwen.fetch_video({"video": str(encode()), "fps": 3}, 16, return_video_metadata=True),
        ]
    )
    assert torch.equal(ours["video_grid_thw"], theirs["video_grid_thw"])
    assert (ours["pixel_values_videos"] - theirs["pixel_values_videos"]).abs().mean() < 0.012
    assert ours["video_metadata"][0].timestamps == pytest.approx(frames.times)


def test_the_example_runs(encode):
    pytest.importorskip("transformers")
    command = [sys.executable, EXAMPLE, encode(), "--fps", "3", "--max-tokens", "20"]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert "frames [0, 10, 20, 29, 39, 49]" in printed
    assert "grid [3, 8, 8]" in printed
