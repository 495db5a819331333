"""The things that Python users call a source, in the forms that the engine and pickle take."""

import io
import os
import re
import threading
from typing import IO, Any

import frameloom._core as _core
from frameloom.errors import IoError

Source = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes]


def is_source(value: Any) -> bool:
    kinds = (str, os.PathLike, bytes, bytearray, memoryview)
    return isinstance(value, kinds) or hasattr(value, "read")


# File objects may share a position without showing it, as the members of one tar file do.
_position_lock = threading.RLock()


def _renew_position_lock() -> None:
    global _position_lock
    _position_lock = threading.RLock()


os.register_at_fork(after_in_child=_renew_position_lock)


def _cause(error: Exception) -> str:
    """HTTP libraries quote the URL in their errors, with its signature."""
    return re.sub(
        r"\w+://[^\s'\"]+", lambda url: _core.display_name(os.fsencode(url[0])), repr(error)
    )


def _rests_on_descriptor(file: Any, depth: int = 5) -> bool:
    if isinstance(file, io.FileIO):
        return True
    parts = [*getattr(file, "__dict__", {}).values(), getattr(file, "raw", None)]
    return depth > 0 and any(
        _rests_on_descriptor(part, depth - 1) for part in parts if hasattr(part, "read")
    )


class _FileReader:
    """Positioned reads of a seekable file object, from any thread."""

    def __init__(self, file: Any) -> None:
        self._file = file
        self._process = os.getpid()
        inner = file.file if type(file).__name__ == "_TemporaryFileWrapper" else file
        standard = type(inner) in (io.FileIO, io.BufferedReader, io.BufferedRandom)
        self._plain = standard and type(getattr(inner, "raw", inner)) is io.FileIO
        with _position_lock:
            end = file.seek(0, os.SEEK_END)  # This also writes out what the file has buffered.
            self.size: int = file.tell() if hasattr(file, "tell") else end
        self._version = self._plain_version()

    def _plain_version(self) -> tuple[int, int] | None:
        if not self._plain:
            return None
        status = os.fstat(self._file.fileno())
        return status.st_size, status.st_mtime_ns

    def _read(self, offset: int, size: int) -> bytes:
        # A forked child shares a descriptor's position with its parent.
        if self._plain:
            return os.pread(self._file.fileno(), size, offset)
        if os.getpid() != self._process and _rests_on_descriptor(self._file):
            raise OSError(
                "it shares its position with the process that forked this one; open it here"
            )
        parts = []
        with _position_lock:
            self._file.seek(offset, os.SEEK_SET)
            while size and (part := self._file.read(size)):
                parts.append(part)
                size -= len(part)
        return b"".join(parts)

    def __call__(self, offset: int, size: int) -> bytes:
        """Exactly `size` bytes, or an OSError whose text is the cause."""
        try:
            data = self._read(offset, size)
            changed = len(data) != size or self._plain_version() != self._version
        except Exception as error:
            raise OSError(f"cannot read: {_cause(error)}") from None
        if changed:
            raise OSError("the source changed after it was opened")
        return data


class Held:
    """Bytes or a file object. It pickles as its bytes."""

    def __init__(self, source: Any, name: str | None = None) -> None:
        if isinstance(source, io.TextIOBase):
            raise TypeError("a file object must be opened in binary mode")
        is_file = hasattr(source, "read")
        own_name = getattr(source, "name", None)
        if isinstance(own_name, str):
            name = _core.display_name(os.fsencode(own_name))
        self._name = name or ("<file object>" if is_file else "<bytes>")
        encoded_name = os.fsencode(self._name)
        self._content: bytes | _FileReader
        try:
            if is_file and hasattr(source, "seek") and getattr(source, "seekable", lambda: True)():
                self._content = _FileReader(source)
                self.native = _core.Source.from_reader(
                    self._content, self._content.size, encoded_name
                )
            else:
                self._content = bytes(source.read() if is_file else source)
                self.native = _core.Source.from_bytes(self._content, encoded_name)
        except Exception as error:
            raise IoError(f"{self._name}: cannot read: {_cause(error)}") from None

    def __reduce__(self) -> tuple[Any, ...]:
        content = self._content
        try:
            data = content if isinstance(content, bytes) else content(0, content.size)
        except OSError as error:
            raise IoError(f"{self._name}: {error}") from None
        return Held, (data, self._name)


Entry = bytes | Held


def entry_for(source: Source) -> Entry:
    """A location as the file system's bytes, or else the held content."""
    if not is_source(source):
        raise TypeError(f"a source is a path, a URL, bytes or a file object, not {type(source)}")
    return os.fsencode(source) if isinstance(source, str | os.PathLike) else Held(source)


def native(entry: Entry) -> Any:
    return entry if isinstance(entry, bytes) else entry.native


def anchored(entry: Entry, folder: bytes) -> Entry:
    """The entry with a relative path made absolute, if this process is now in another folder."""
    if isinstance(entry, Held) or entry.startswith(b"/") or b"://" in entry:
        return entry
    return entry if folder == os.getcwdb() else os.path.join(folder, entry)
