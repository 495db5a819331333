"""Stream safety. tools/check-stream-tests shows that these fail when a wait is taken out."""

import contextlib

import pytest
import torch

import frameloom as fl
from footage import largest_gap, x264

pytestmark = pytest.mark.gpu

CYCLES_PER_MS = 2_000_000


@pytest.fixture(scope="module")
def query(encode):
    path = encode(x264(), frames=200, size=(360, 640))
    return fl.scan([path] * 24).sample(clip="1s", fps=8).transform(resize=(180, 320))


@pytest.fixture(scope="module")
def expected(query):
    return [batch.data for batch in query.to_tensor(batch=2)]


def stall(milliseconds):
    torch.cuda._sleep(milliseconds * CYCLES_PER_MS)


def keep_a_side_stream_busy():
    square = torch.randn(4096, 4096, device="cuda")
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(200):
            square @ square
    square.record_stream(side)


def assert_all_match(copies, expected):
    torch.cuda.synchronize()
    assert max(largest_gap(*pair) for pair in zip(copies, expected, strict=True)) <= 1


@pytest.mark.parametrize("streams", ["default", "own", "a new one for each batch"])
@pytest.mark.parametrize("decoder", ["auto", "software"])
@pytest.mark.parametrize("kind", ["to_tensor", "to_dlpack"])
def test_a_stalled_consumer_sees_every_frame(streams, decoder, kind, query, expected):
    """Each batch is dropped while the copy that reads it is still queued."""
    copies = [torch.empty_like(batch, device="cuda") for batch in expected]
    list(getattr(query, kind)(batch=2, device="cuda", decoder=decoder))
    batches = iter(getattr(query, kind)(batch=2, device="cuda", decoder=decoder, prefetch=2))
    own = torch.cuda.Stream()
    keep_a_side_stream_busy()
    for i, copy in enumerate(copies):
        if streams == "a new one for each batch" and i % 3 == 0:
            own = torch.cuda.Stream()
        with contextlib.nullcontext() if streams == "default" else torch.cuda.stream(own):
            data = next(batches).data
            data = data if kind == "to_tensor" else torch.from_dlpack(data)
            stall(60)
            copy.copy_(data)
            del data
    assert_all_match(copies, expected)


def test_single_reads_wait_for_the_memory_that_they_reuse(encode):
    video = fl.Video(encode(x264()))
    order = range(49, 0, -4)
    expected = torch.from_numpy(video.read(order).data)
    copies = torch.empty_like(expected, device="cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        for copy, index in zip(copies, order, strict=True):
            data = video.read([index], device="cuda").data
            stall(30)
            copy.copy_(data[0])
            del data
    assert_all_match(copies, expected)


def test_a_batch_is_complete_when_it_arrives(query, expected):
    """The loader's writes wait behind a stall that the reading stream knows nothing of."""
    copies = [torch.empty_like(batch, device="cuda") for batch in expected]
    batches = iter(query.to_tensor(batch=2, device="cuda", decoder="software", prefetch=1))
    reader = torch.cuda.Stream()
    for copy in copies:
        stall(60)
        data = next(batches).data
        with torch.cuda.stream(reader):
            copy.copy_(data)
        reader.synchronize()
    assert_all_match(copies, expected)


def test_nothing_waits_for_the_whole_device(query, expected):
    list(query.to_tensor(batch=2, device="cuda", threads=4))
    list(query.to_tensor(batch=2, device="cuda", threads=4))
    for blocked, current in [
        (torch.cuda.Stream(), None),
        (torch.cuda.default_stream(), torch.cuda.Stream()),
    ]:
        with torch.cuda.stream(current):
            list(query.to_tensor(batch=2, device="cuda", threads=4))
            with torch.cuda.stream(blocked):
                stall(2000)
            batches = list(query.to_tensor(batch=2, device="cuda", threads=4))
        assert not blocked.query()
        assert_all_match([batch.data for batch in batches], expected)


def test_a_batch_read_on_another_stream_than_it_was_allocated_under(query, expected):
    list(query.to_tensor(batch=2, device="cuda"))
    copy, reader = torch.empty_like(expected[1], device="cuda"), torch.cuda.Stream()
    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    batches = iter(query.to_tensor(batch=2, device="cuda", prefetch=1))
    kept = [next(batches)]
    with torch.cuda.stream(reader):
        data = next(batches).data
        stall(1500)
        copy.copy_(data)
        del data
    kept += batches
    assert_all_match([copy], [expected[1]])
