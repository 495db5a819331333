"""Usage: notices.py WHEEL SOURCE_NOTICES BUILD_FOLDER

Writes a copy of the wheel into the build folder, with the notice of each library inside it and the
licence that results. Fails if the wheel holds a shared library that is not listed here.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

GCC = "GPL-3.0-or-later WITH GCC-exception-3.1"
CUDA = "LicenseRef-NVIDIA-CUDA"


class Part(NamedTuple):
    package: str
    license: str
    shared_library: str = ""


# Built by tools/wheel/libraries.
FROM_SOURCE = [
    Part("ffmpeg", "GPL-3.0-or-later"),
    Part("dav1d", "BSD-2-Clause"),
    Part("curl", "curl"),
    Part("nv-codec-headers", "MIT"),
]
FROM_SYSTEM = [
    Part("libblas3", "BSD-3-Clause", "libblas"),
    Part("libcli11-dev", "BSD-3-Clause"),
    Part("libfaiss-dev", "MIT"),
    Part("libfmt-dev", "MIT", "libfmt"),
    Part("libgomp1", GCC, "libgomp"),
    Part("libhwy-dev", "Apache-2.0", "libhwy"),
    Part("libinih-dev", "BSD-3-Clause", "libinih"),
    Part("libjpeg-dev", "IJG AND BSD-3-Clause AND Zlib", "libjpeg"),
    Part("libnghttp2-dev", "MIT", "libnghttp2"),
    Part("libpugixml-dev", "MIT", "libpugixml"),
    Part("libsimdjson-dev", "Apache-2.0", "libsimdjson"),
    Part("libsrt-openssl-dev", "MPL-2.0"),
    Part("libssl-dev", "Apache-2.0"),
    Part("libx264-dev", "GPL-2.0-or-later", "libx264"),
    Part("libxxhash-dev", "BSD-2-Clause"),
    Part("libyaml-cpp-dev", "MIT", "libyaml-cpp"),
    Part("nlohmann-json3-dev", "MIT"),
]

SUMMARY = """\
Frameloom's own code is under the Apache License 2.0. This wheel also holds the libraries below.
Since its FFmpeg is built with x264 and OpenSSL, the wheel as a whole is under the GNU General
Public License, version 3 or later (common-licenses/GPL-3).

Each library's notice is in this folder. Those with a Debian source were built from that source
package (`apt-get source NAME=VERSION`), by Debian or by Frameloom's tools/wheel/libraries.
This software is based in part on the work of the Independent JPEG Group.

"""


class Notice(NamedTuple):
    name: str
    origin: str
    license: str
    file: Path


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def debian_notices(built: Path) -> list[Notice]:
    notices = []
    for name, license, _ in FROM_SOURCE:
        version = (built / f"{name}.version").read_text().strip()
        notices.append(Notice(name, f"Debian source {version}", license, built / name))
    for package, license, _ in FROM_SYSTEM:
        source = output("dpkg-query", "-Wf", "${source:Package} ${source:Version}\n", package)
        name, version = source.split()[:2]
        file = Path("/usr/share/doc", package, "copyright")
        notices.append(Notice(name, f"Debian source {version}", license, file))
    return notices


def other_notices(build: Path) -> list[Notice]:
    def license_file(package: str) -> Path:
        files = distribution(package).files or []
        return next(Path(f.locate()) for f in files if f.name.lower().startswith("license"))

    nanobind = distribution("nanobind")
    # nanobind carries this library, whose notice is only at the head of its sources.
    robin_map = Path(str(nanobind.locate_file("nanobind/ext/robin_map/include/tsl/robin_map.h")))
    notices = [
        Notice("nanobind", f"PyPI {nanobind.version}", "BSD-3-Clause", license_file("nanobind")),
        Notice("robin-map", f"PyPI nanobind {nanobind.version}", "MIT", robin_map),
    ]
    if "FRAMELOOM_CUDA:BOOL=ON" in (build / "CMakeCache.txt").read_text():
        # One agreement covers the toolkit, and NVIDIA's packages each carry it.
        notices.append(Notice("cuda-runtime", "CUDA toolkit", CUDA, license_file("nvidia-nvjpeg")))
    return notices


def add_notices(root: Path, notices: list[Notice]) -> None:
    listed = {part.shared_library for part in FROM_SYSTEM}
    for library in (root / "frameloom.libs").iterdir():
        if library.name.rsplit("-", 1)[0] not in listed:
            sys.exit(f"{library.name} is in the wheel, but has no notice in {__file__}")

    (info,) = root.glob("*.dist-info")
    folder = info / "licenses" / "bundled"
    # Debian's notices refer to these texts.
    shutil.copytree("/usr/share/common-licenses", folder / "common-licenses")
    for notice in notices:
        shutil.copyfile(notice.file, folder / notice.name)
    rows = (f"{n.name:<20}{n.origin:<50}{n.license}\n" for n in notices)
    (folder / "README").write_text(SUMMARY + "".join(rows))

    terms = ["Apache-2.0", *(term for n in notices for term in n.license.split(" AND "))]
    files = sorted(p.relative_to(folder.parent) for p in folder.rglob("*") if p.is_file())
    fields = [f"License-Expression: {' AND '.join(dict.fromkeys(terms))}"]
    fields += [f"License-File: {file}" for file in files]
    metadata = info / "METADATA"
    text, count = re.subn(r"(?m)^License-Expression: .*", "\n".join(fields), metadata.read_text())
    assert count == 1
    metadata.write_text(text)


def main() -> None:
    wheel, built, build = map(Path, sys.argv[1:])
    with tempfile.TemporaryDirectory() as folder:
        output("wheel", "unpack", "--dest", folder, wheel)
        (root,) = Path(folder).iterdir()
        add_notices(root, debian_notices(built) + other_notices(build))
        output("wheel", "pack", "--dest-dir", build, root)


if __name__ == "__main__":
    main()
