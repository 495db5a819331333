import functools
import hashlib
import os

import pytest

import frameloom as fl
from footage import SHARED, ffmpeg, pattern
from labelled import copies
from servers import ObjectServer

# No test may find the developer's own cloud settings, or ask a metadata address for any.
for name in list(os.environ):
    if name.startswith(("AWS_", "AZURE_", "GOOGLE_", "FRAMELOOM_", "STORAGE_EMULATOR")):
        del os.environ[name]
os.environ |= {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "no_proxy": "127.0.0.1",
}
# Hugging Face's client fails on a timeout that is too long for epoll.
if int(os.environ.get("HF_HUB_ETAG_TIMEOUT", "0")) > 86_400:
    os.environ["HF_HUB_ETAG_TIMEOUT"] = "86400"


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("FRAMELOOM_CACHE_DIR", str(folder))
    return folder


@pytest.fixture(autouse=True)
def no_forks_under_thread_sanitizer(request, monkeypatch):
    def skip():
        pytest.skip("ThreadSanitizer cannot follow a forked child that starts threads")

    if "TSAN_OPTIONS" in os.environ:
        monkeypatch.setattr(os, "fork", skip)
        if "fork" in request.node.name:
            skip()


@pytest.fixture
def server():
    with ObjectServer() as running:
        yield running


@functools.cache
def why_no_gpu():
    try:
        fl.scan([]).to_dlpack(device="cuda")
    except fl.DeviceError as error:
        return str(error)
    return None


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and why_no_gpu():
        pytest.skip(why_no_gpu())


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


@pytest.fixture(scope="session")
def encode(tmp_path_factory):
    """Encodes FFmpeg's test pattern, once for each set of arguments."""
    folder = tmp_path_factory.mktemp("videos")

    @functools.cache
    def encoded(options="", suffix="mp4", frames=50, size=(160, 192), rate=25):
        name = hashlib.sha1(repr((options, frames, size, rate)).encode()).hexdigest()[:10]
        path = folder / f"{name}.{suffix}"
        ffmpeg(*pattern(size, rate), "-frames:v", frames, *options.split(), path)
        return path

    return encoded


@pytest.fixture(scope="session")
def real_footage():
    paths = sorted((SHARED / "media" / "footage").glob("*.mp4"))
    if not paths:
        pytest.skip("the real footage is not beside the checkout")
    return paths


@pytest.fixture
def clips(encode, tmp_path):
    return copies(encode(), tmp_path / "clips", ["a.mp4", "b.mp4"])


@pytest.fixture
def project(clips, tmp_path):
    """Its dataset "d" has the two clips, of 50 frames in 2 seconds at 160x192."""
    made = fl.Project.create(tmp_path / "project")
    made.add_media("d", clips)
    return made


@pytest.fixture(scope="session")
def shared_media():
    if not (SHARED / "media").is_dir():
        pytest.skip("the real media are not beside the checkout")
    return SHARED / "media"


@pytest.fixture
def empty(tmp_path):
    return fl.Project.create(tmp_path / "empty")


@pytest.fixture
def coco(shared_media, empty):
    empty.add_media("d", shared_media / "coco" / "val2017")
    return lambda kind: shared_media / "coco" / "annotations" / f"{kind}_val2017.json"


@pytest.fixture
def exact_torch():
    """Seeds torch, and keeps its float32 convolutions from rounding to TF32."""
    import torch

    torch.manual_seed(0)
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield
