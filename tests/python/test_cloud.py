"""S3 against MinIO; GCS and Azure against imitations of their protocols."""

import io
import subprocess
import sys
import tarfile

import numpy as np
import pytest

import frameloom as fl
from footage import x264
from pictures import photo, saved
from servers import AZURE_ACCOUNT, AZURE_KEY, MINIO, S3_KEY, S3_SECRET, minio, s3_environment


@pytest.fixture(scope="module")
def s3_server(tmp_path_factory):
    if not MINIO.exists():
        pytest.skip("MinIO is not installed; see tools/conda-install")
    with minio(tmp_path_factory.mktemp("minio")) as running:
        yield running


@pytest.fixture
def s3(s3_server, monkeypatch, tmp_path_factory):
    """Stores content in a fresh bucket, and returns its URL."""
    endpoint, files = s3_server
    for name, value in s3_environment(endpoint).items():
        monkeypatch.setenv(name, value)
    bucket = tmp_path_factory.mktemp("bucket").name
    files.create_dir(bucket)

    def put(key, content):
        with files.open_output_stream(f"{bucket}/{key}") as stream:
            stream.write(content)
        return f"s3://{bucket}/{key}"

    return put


@pytest.fixture
def gs(server, monkeypatch):
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", server.url)
    return lambda key, content: server.add(f"bucket/{key}", content).replace(server.url, "gs:/")


@pytest.fixture
def az(server, monkeypatch):
    settings = f"AccountName={AZURE_ACCOUNT};AccountKey={AZURE_KEY};"
    settings += f"BlobEndpoint={server.url}/{AZURE_ACCOUNT};"
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", settings)
    return lambda key, content: server.add(f"bucket/{key}", content).replace(server.url, "az:/")


@pytest.fixture(params=["s3", "gs", "az"])
def put(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def clip(encode):
    return encode(x264()).read_bytes()


def test_objects_prefixes_and_globs(put, clip):
    keys = [
        "clips/a b+c=ü.mp4",
        "clips/b.mp4",
        "clips/deep/c.mp4",
        "clips/notes.txt",
        "clips2/d.mp4",
    ]
    urls = [put(key, clip) for key in keys]
    root = urls[1].removesuffix(keys[1])
    assert fl.scan(root + "clips/").media == fl.scan(root + "clips").media == urls[:3]
    assert fl.scan(root + "clips/*.mp4").media == urls[:2]
    assert fl.scan(root + "**/[cd].mp4").media == [urls[2], urls[4]]
    (batch,) = fl.scan(root + "clips/").sample(indices=[40, 7]).to_numpy(batch=3)
    assert all(np.array_equal(sample, fl.Video(clip).read([40, 7]).data) for sample in batch.data)
    with pytest.raises(fl.IoError, match=f"{root}clips/z.mp4: "):
        fl.Video(root + "clips/z.mp4")
    with pytest.raises(fl.IoError, match="no file matches"):
        fl.scan(root + "clips/*.mkv")


def test_an_object_that_is_replaced_is_an_error(put, clip):
    video = fl.Video(put("a.mp4", clip))
    put("a.mp4", clip[:-1] + b"!")
    with pytest.raises(fl.IoError, match=r"a\.mp4: the source changed"):
        video.read([40])


def test_images_sequences_and_archives(put):
    images = [saved(photo(seed), "JPEG") for seed in range(3)]
    expected = np.concatenate([fl.Video(image).read().data for image in images])
    urls = [put(f"frames/{i + 8}.jpg", image) for i, image in enumerate(images)]
    folder = urls[0].removesuffix("8.jpg")
    assert np.array_equal(fl.Video(folder).read().data, expected)
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w") as tar:
        for i, image in enumerate(images):
            (member := tarfile.TarInfo(f"{i}.jpg")).size = len(image)
            tar.addfile(member, io.BytesIO(image))
    (batch,) = fl.scan(put("shard.tar", archive.getvalue())).to_numpy(batch=3)
    assert np.array_equal(batch.data, expected)


def test_an_s3_key_with_dots_is_signed_and_sent_as_it_is(server, clip, monkeypatch):
    for name, value in s3_environment(server.url).items():
        monkeypatch.setenv(name, value)
    server.add("dots/a/../b.mp4", clip)
    assert len(fl.Video("s3://dots/a/../b.mp4")) == 50
    assert all("Signature=" in headers["Authorization"] for _, headers in server.requests)


@pytest.mark.parametrize(
    ("profile", "config"),
    [
        ("", "[default]\r\nregion = auto\r\nendpoint_url = {url}\r\n"),
        (
            "lab",
            "[default]\nregion=x\n[profile lab]\n  s3 =\n    region=y\n  region=auto\n"
            "  # endpoint_url = {url}/old\n  endpoint_url={url}",
        ),
        (
            "lab",
            "[profile lab]\nregion=auto\nendpoint_url={url}/others\nservices=own\n[services own]\n"
            "s3 =\n  endpoint_url = {url}\nsts =\n  endpoint_url = {url}/sts\n",
        ),
    ],
)
def test_an_s3_profile_names_its_store(server, clip, monkeypatch, tmp_path, profile, config):
    (tmp_path / "config").write_text(config.format(url=server.url))
    settings = {"AWS_REGION": "", "AWS_PROFILE": profile, "AWS_CONFIG_FILE": tmp_path / "config"}
    settings["https_proxy"] = server.url  # A request that was meant for Amazon ends here.
    for name, value in (s3_environment("") | settings).items():
        monkeypatch.setenv(name, str(value))
    server.add("bucket/a.mp4", clip)
    assert len(fl.Video("s3://bucket/a.mp4")) == 50
    assert all("/auto/s3/" in headers["Authorization"] for _, headers in server.requests)


def test_s3_refusals_show_no_secret(s3, clip, monkeypatch):
    url = s3("a.mp4", clip)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
    for attempt in (
        fl.Video,
        lambda url: fl.scan(url[:-5]),
        lambda url: fl.Video(url.replace("//", "//key:hunter2/x@")),
    ):
        with pytest.raises(fl.IoError, match=r"^s3://bucket\d+/") as raised:
            attempt(url)
        assert "hunter2" not in str(raised.value)


def test_s3_with_a_profile_across_a_fork_and_to_the_exit(s3, clip, monkeypatch, tmp_path):
    url = s3("a.mp4", clip)
    profile = f"[lab]\naws_access_key_id={S3_KEY}\naws_secret_access_key={S3_SECRET}\n"
    (tmp_path / "credentials").write_text(profile)
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    monkeypatch.setenv("AWS_PROFILE", "lab")
    script = f"""if True:
        import os, sys, frameloom as fl
        video = fl.Video(fl.scan("{url[:-5]}").media[0])
        expected = video.read([40]).data
        if os.fork() == 0:
            again = fl.Video(fl.scan("{url[:-5]}").media[0])
            print(all((one.read([40]).data == expected).all() for one in (video, again)))
            sys.exit()
        print(os.wait()[1], (video.read([40]).data == expected).all())
    """
    done = subprocess.run(
        [sys.executable, "-Wignore", "-c", script], capture_output=True, text=True, timeout=60
    )
    assert (done.returncode, done.stdout.split(), done.stderr) == (0, ["True", "0", "True"], "")


def test_azure_signs_with_the_key_or_signature(az, clip, server, monkeypatch):
    url = az("a.mp4", clip)
    fl.Video(url.replace("az://bucket", f"abfss://bucket@{AZURE_ACCOUNT}.dfs.core.windows.net"))
    assert server.requests[-1][1]["Authorization"].startswith(f"SharedKey {AZURE_ACCOUNT}:")
    settings = (
        f"AccountName={AZURE_ACCOUNT};BlobEndpoint={server.url};SharedAccessSignature=sig=hunter2"
    )
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", settings)
    server.faults.append(403)
    with pytest.raises(fl.IoError, match=r"az://bucket/a\.mp4: ") as raised:
        fl.Video(url)
    assert "sig=hunter2" in server.requests[-1][0]
    assert "hunter2" not in str(raised.value)


def test_layouts_of_a_project_in_a_bucket(s3, encode):
    url = s3("a.mp4", encode(x264(gop=250), frames=100).read_bytes())
    root = url.removesuffix("a.mp4")
    project = fl.Project.create(root + "project")
    project.add_media("d", url)
    project.materialize("d", layout := fl.Layout(short_side=64))

    def batch():
        query = project.visual.sample(indices=[90]).transform(resize=48)
        return next(iter(query.to_numpy(lossy=True)))

    good = batch()
    assert good.stats.layout_samples == 1
    (piece,) = project.layouts(pieces=True)[0].pieces
    s3(piece.file.removeprefix(root), bytes(piece.bytes))
    with pytest.warns(RuntimeWarning, match="damaged"):
        assert batch().stats.layout_samples == 0
    project.rebuild_layout("d", layout)
    assert np.array_equal(batch().data, good.data)
