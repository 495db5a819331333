"""Signals, threads, memory and exit, each in a process of its own."""

import os
import signal
import subprocess
import sys
import textwrap

import pytest

from footage import ffmpeg, x264

PRELUDE = """
import os, resource, signal, sys, threading, time
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background jobs ignore it.
import frameloom as fl
path = sys.argv[1]
def threads(): return len(os.listdir("/proc/self/task"))
def peak_mb(): return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024
"""


def command(script, path):
    return [sys.executable, "-c", PRELUDE + textwrap.dedent(script), str(path)]


def run(script, path, **environment):
    done = subprocess.run(
        command(script, path),
        capture_output=True,
        text=True,
        timeout=120,
        env=os.environ | environment,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


@pytest.fixture(scope="module")
def endless(encode, tmp_path_factory):
    """Minutes of decoding at 720p."""
    path = tmp_path_factory.mktemp("endless") / "endless.mp4"
    gop = encode(x264(gop=100) + " -crf 51", frames=100, size=(720, 1280))
    ffmpeg("-stream_loop", 1000, "-i", gop, "-frames:v", 30_000, "-c", "copy", path)
    return path


@pytest.mark.parametrize(
    "work",
    [
        "fl.Video(path).read(resize=(4, 4), threads=1)",
        "fl.Video(path).read(resize=(4, 4), threads=2)",
        "list(fl.scan(path).transform(resize=(4, 4)).to_numpy(batch=30_000, threads=2))",
    ],
)
def test_ctrl_c_stops_the_work_and_its_threads(work, endless):
    script = f"""
        before = threads()
        threading.Timer(0.3, os.kill, (os.getpid(), {int(signal.SIGINT)})).start()
        try:
            {work}
        except KeyboardInterrupt:
            time.sleep(0.2)
            print(threads() - before, time.process_time() < 15)
    """
    # The timer's thread also shows that the work does not hold the GIL.
    assert run(script, endless) == ["0", "True"]


def test_ctrl_c_does_not_wait_for_a_silent_server(encode, server):
    server.delay = 100
    script = f"""
        threading.Timer(0.3, os.kill, (os.getpid(), {int(signal.SIGINT)})).start()
        try:
            list(fl.scan(path).sample(frames=1).to_numpy())
        except KeyboardInterrupt:
            print("stopped")
    """
    assert run(script, server.add("a.mp4", encode(x264()))) == ["stopped"]
    assert len(server.requests) == 1


@pytest.mark.gpu
@pytest.mark.parametrize(
    "first_use", ["video.read([0], device='cuda')", "torch.zeros(1, device='cuda')"]
)
def test_cuda_after_a_fork_is_a_clear_error(first_use, encode):
    script = f"""
        import torch, warnings; warnings.simplefilter("ignore")
        video = fl.Video(path)
        {first_use}
        if os.fork() == 0:
            try:
                video.read([0], device="cuda")
            except fl.DeviceError as error:
                print("forked" in str(error), len(video.read([0])), flush=True)
            os._exit(0)
        os.wait()
    """
    assert run(script, encode(x264())) == ["True", "1"]


@pytest.mark.unsanitized
def test_a_long_read_holds_few_full_size_frames(endless):
    script = """
        before = peak_mb()
        fl.Video(path).read(range(600), resize=(8, 8), threads=2)
        list(fl.scan(path).sample(clip="24s", start=0).transform(resize=(8, 8)).to_numpy(threads=2))
        print(peak_mb() - before)
    """
    # The 600 frames would take 830 MB.
    assert float(run(script, endless)[0]) < 120


@pytest.mark.unsanitized
def test_an_idle_loader_stops_at_its_prefetch(endless):
    script = """
        before = peak_mb()
        batches = iter(fl.scan(path).to_numpy(batch=10, prefetch=2, threads=2))
        next(batches)
        time.sleep(2)
        print(peak_mb() - before)
    """
    # Three batches of 28 MB, and the decoders.
    assert float(run(script, endless)[0]) < 84 + 100


def test_leaving_a_loop_ends_its_threads(endless):
    script = """
        before = threads()
        for batch in fl.scan([path] * 999).sample(frames=2).to_numpy(threads=4):
            print(threads() > before)
            break
        print(threads() - before)
    """
    assert run(script, endless) == ["True", "0"]


def test_exit_with_work_going_on(endless, device):
    script = f"""
        query = fl.scan(path).transform(resize=(8, 8))
        def drain():
            for batch in query.to_dlpack(device="{device}"): pass
        threading.Thread(target=drain, daemon=True).start()
        video = fl.Video(path)
        video.read([0, 1], device="{device}", array="dlpack")
        batches = iter(query.to_dlpack(batch=50, device="{device}"))
        print(len(next(batches)))
    """
    assert run(script, endless) == ["50"]


@pytest.mark.parametrize("body", ["pass", "time.sleep(0.01)"])
def test_exit_never_passes_a_daemon_threads_epoch_off_as_complete(body, encode, device):
    """On a GPU the thread ends with its workers. On the CPU it goes on."""
    script = f"""
        import atexit
        query = fl.scan([path] * 4).transform(resize=(8, 8))
        begun, exited, counts = threading.Event(), threading.Event(), []
        def drain():
            for count, batch in enumerate(query.to_dlpack(device="{device}"), 1):
                begun.set()
                {body}
                if count == 90: exited.wait()
            counts.append(count)
        daemon = threading.Thread(target=drain, daemon=True)
        daemon.start()
        begun.wait()
        atexit._run_exitfuncs()
        exited.set()
        daemon.join()
        print(counts)
    """
    assert run(script, encode(x264(), frames=25)) == ["[100]" if device == "cpu" else "[]"]


def test_a_later_exit_handler_is_told_that_a_pass_was_ended(encode):
    script = """
        import atexit
        loader = fl.scan(path).to_numpy()
        batches = iter(loader)
        next(batches)
        atexit._run_exitfuncs()
        try:
            next(batches)
        except RuntimeError as error:
            print("exiting" in str(error), len(list(loader)))
    """
    assert run(script, encode(x264(), frames=25)) == ["True", "25"]


def test_a_fork_with_open_readers(endless):
    script = """
        import warnings; warnings.simplefilter("ignore")
        video = fl.Video(path)
        expected = video.read([2, 3, 4], threads=4).data[-1]
        video.read([0, 1], threads=4)
        batches = iter(fl.scan(path).to_numpy())
        next(batches)
        if os.fork() == 0:
            print((video.read([4]).data[0] == expected).all())
            try:
                next(batches)
            except fl.Error as error:
                print("fork" in str(error))
            sys.exit()
        print(os.wait()[1], next(batches).indices[0])
    """
    assert run(script, endless) == ["True", "True", "0", "1"]


@pytest.mark.unsanitized
def test_open_videos_hold_no_descriptors_and_bounded_decoders(encode):
    script = """
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        before = peak_mb()
        videos = [fl.Video(path) for _ in range(1000)]
        for video in videos: video.read([0, 1])
        print(peak_mb() - before)
    """
    assert float(run(script, encode(x264()))[0]) < 150


def test_numpy_results_need_no_torch_and_a_missing_gpu_says_why(encode):
    script = """
        list(fl.scan(path).to_numpy())
        try:
            fl.Video(path).read([0], device="cuda")
        except fl.DeviceError as error:
            print("torch" in sys.modules, str(error).startswith("CUDA is not available: "))
    """
    assert run(script, encode(x264()), CUDA_VISIBLE_DEVICES="") == ["False", "True"]


def test_the_systems_openssl_works_when_loaded_by_the_engine():
    done = subprocess.run(
        [sys.executable, "-c", "import frameloom, hashlib, ssl; ssl.create_default_context()"]
    )
    assert done.returncode == 0


def test_long_work_shows_a_bar(project):
    script = """
        def slow(pictures):
            time.sleep(0.2)
            return pictures[:, :, 0, 0]
        sys.stderr = sys.stdout
        fl.show_progress()
        fl.Project.open(path).embed("d", slow, batch=1)
    """
    assert "embedding [########################] 4/4" in " ".join(run(script, project.location))
