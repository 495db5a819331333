"""Loopback servers: MinIO, and one for HTTP with faults on demand that also plays GCS and Azure."""

import contextlib
import email.utils
import hashlib
import json
import os
import re
import socket
import struct
import subprocess
import sys
import threading
import time
import urllib.parse
import urllib.request
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from xml.sax.saxutils import escape

MINIO = Path(__file__).resolve().parents[2] / ".venv" / "s3-server" / "bin" / "minio"
S3_KEY, S3_SECRET = "frameloom-tests", "secret/of+the-tests"
AZURE_ACCOUNT, AZURE_KEY = "account", "c2VjcmV0IG9mIHRoZSB0ZXN0cw=="
MODIFIED = email.utils.formatdate(0, usegmt=True)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def setup(self):
        super().setup()
        self.server.connections += 1

    def reply(self, status, body=b"", headers=None, send=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.server.sent.append(len(body[:send]))
            self.wfile.write(body[:send])

    def do_GET(self):
        server = self.server
        with server.lock:
            server.requests.append((self.path, self.headers))
            fault = server.faults.popleft() if server.faults else None
            server.busy += 1
            server.most_busy = max(server.most_busy, server.busy)
        server.on_request(self.path, self.client_address[1])
        time.sleep(server.delay)
        with server.lock:
            server.busy -= 1
        if isinstance(fault, int):
            return self.reply(fault, f"{self.path} {self.headers}".encode())
        if fault == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.close_connection = True
            return None
        url = urllib.parse.urlsplit(self.path)
        query = dict(urllib.parse.parse_qsl(url.query))
        path = urllib.parse.unquote(url.path)
        if path.startswith("/moved/"):
            return self.reply(302, headers={"Location": self.path.removeprefix("/moved")})
        if gcs := re.match(r"/storage/v1/b/([^/]+)(/o)?/?(.*)", path):
            return self.play_gcs(gcs[1], gcs[2], gcs[3], query, fault)
        if path.startswith(f"/{AZURE_ACCOUNT}/"):
            return self.play_azure(path.removeprefix(f"/{AZURE_ACCOUNT}/"), query, fault)
        return self.send_object(path[1:], fault)

    do_HEAD = do_GET

    def send_object(self, key, fault, headers=()):
        if (data := self.server.objects.get(key)) is None:
            return self.reply(404)
        headers = {"ETag": f'"{self.server.version(key)}"', **dict(headers)}
        wanted = re.match(
            r"bytes=(\d+)-(\d*)", self.headers["x-ms-range"] or self.headers["Range"] or ""
        )
        if not wanted or self.server.ignores_ranges:
            return self.reply(200, data, headers)
        first, last = int(wanted[1]), min(int(wanted[2] or len(data)), len(data) - 1)
        if first > last:
            return self.reply(416)
        if fault == "half the range":
            last = (first + last) // 2
        if fault == "another range":
            first += 1
        headers["Content-Range"] = f"bytes {first}-{last}/{len(data)}"
        self.close_connection = fault == "short body"
        send = (last - first) // 2 if fault == "short body" else None
        return self.reply(206, data[first : last + 1], headers, send)

    def keys_under(self, bucket, prefix):
        keys = (key.split("/", 1) for key in sorted(self.server.objects) if "/" in key)
        return [key for own, key in keys if own == bucket and key.startswith(prefix)]

    def play_gcs(self, bucket, objects, key, query, fault):
        def describe(key):
            whole = f"{bucket}/{key}"
            size, generation = len(self.server.objects[whole]), self.server.version(whole)
            return {"bucket": bucket, "name": key, "size": str(size), "generation": str(generation)}

        if query.get("alt") == "media":
            return self.send_object(f"{bucket}/{key}", fault)
        if key and f"{bucket}/{key}" not in self.server.objects:
            return self.reply(404, b'{"error": {"code": 404, "message": "No such object"}}')
        if key or not objects:
            answer = describe(key) if key else {"name": bucket}
        else:
            answer = {
                "items": list(map(describe, self.keys_under(bucket, query.get("prefix", ""))))
            }
        return self.reply(200, json.dumps(answer).encode())

    def play_azure(self, path, query, fault):
        headers = {
            "Last-Modified": MODIFIED,
            "x-ms-creation-time": MODIFIED,
            "x-ms-blob-type": "BlockBlob",
            "x-ms-server-encrypted": "true",
        }
        if query.get("comp") != "list":
            return self.send_object(path, fault, headers)
        prefix, blobs, folders = query.get("prefix", ""), "", set()
        for key in self.keys_under(path.rstrip("/"), prefix):
            if "/" in key.removeprefix(prefix):
                folders.add(key[: key.index("/", len(prefix)) + 1])
                continue
            size = len(self.server.objects[f"{path.rstrip('/')}/{key}"])
            times = f"<Creation-Time>{MODIFIED}</Creation-Time>"
            times += f"<Last-Modified>{MODIFIED}</Last-Modified>"
            properties = (
                f"{times}<Content-Length>{size}</Content-Length><BlobType>BlockBlob</BlobType>"
            )
            blobs += f"<Blob><Name>{escape(key)}</Name><Properties>{properties}</Properties></Blob>"
        blobs += "".join(
            f"<BlobPrefix><Name>{escape(f)}</Name></BlobPrefix>" for f in sorted(folders)
        )
        listing = f"<EnumerationResults><Blobs>{blobs}</Blobs><NextMarker/></EnumerationResults>"
        return self.reply(200, listing.encode())


class ObjectServer(ThreadingHTTPServer):
    """Serves `objects`. Each of `faults`, a status or a name, spoils one request."""

    request_queue_size = 256

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.objects, self.faults, self.requests, self.sent = {}, deque(), [], []
        self.delay, self.ignores_ranges = 0, False
        self.on_request = lambda path, client_port: None
        self.lock, self.connections, self.busy, self.most_busy = threading.Lock(), 0, 0, 0
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        super().__exit__(*exception)

    def handle_error(self, request, address):
        """Clients hang up on purpose."""

    def version(self, key):
        return int(hashlib.sha1(self.objects[key]).hexdigest()[:12], 16)

    def add(self, key, content):
        self.objects[key] = content if isinstance(content, bytes) else content.read_bytes()
        return f"{self.url}/{key}"


def s3_environment(endpoint):
    return {
        "AWS_ACCESS_KEY_ID": S3_KEY,
        "AWS_SECRET_ACCESS_KEY": S3_SECRET,
        "AWS_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_EC2_METADATA_DISABLED": "true",
    }


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


# Brings up a new network namespace's loopback, by SIOCSIFFLAGS, and then becomes torchrun.
_ISOLATED_TORCHRUN = """
import fcntl, os, socket, struct, sys
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))
os.execv(sys.executable, [sys.executable, "-m", "torch.distributed.run", *sys.argv[1:]])
"""


def torchrun(ranks, *program, gpu=False):
    """Runs it on ranks in a network of their own, and returns what they print.

    torch's store listens on every interface, and asks the DNS for the names of its peers.
    """
    import pytest

    isolated = ["unshare", "--map-root-user", "--net"]
    if subprocess.run([*isolated, "true"], capture_output=True).returncode != 0:
        pytest.skip("this machine allows no network namespace")
    command = [*isolated, sys.executable, "-c", _ISOLATED_TORCHRUN, f"--nproc-per-node={ranks}"]
    command += ["--master-addr=127.0.0.1", "--master-port=29500", "--local-addr=127.0.0.1"]
    settings = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    nccl = {"NCCL_SOCKET_IFNAME": "lo", "NCCL_NET": "Socket", "NCCL_IB_DISABLE": "1"}
    settings |= nccl if gpu else {"CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(
        [*command, *program], env=settings, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@contextlib.contextmanager
def minio(folder):
    """Yields the endpoint of a real S3 server, and a pyarrow file system for filling it."""
    from pyarrow import fs

    address = free_address()
    settings = {"MINIO_ROOT_USER": S3_KEY, "MINIO_ROOT_PASSWORD": S3_SECRET}
    settings |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CALLHOME_ENABLE": "off"}
    command = [MINIO, "server", "--quiet", "--address", address, "--certs-dir", folder / "certs"]
    with subprocess.Popen(
        [*command, folder / "data"], env=os.environ | settings, stdout=subprocess.DEVNULL
    ) as process:
        try:
            for _ in range(600):
                with contextlib.suppress(OSError):
                    urllib.request.urlopen(f"http://{address}/minio/health/cluster").close()
                    break
                time.sleep(0.1)
            yield (
                f"http://{address}",
                fs.S3FileSystem(
                    access_key=S3_KEY,
                    secret_key=S3_SECRET,
                    region="us-east-1",
                    endpoint_override=f"http://{address}",
                    allow_bucket_creation=True,
                ),
            )
        finally:
            process.kill()
