"""The things that Python users call a source, in the forms that the engine and pickle take."""

import io
import os
import threading
import weakref
from typing import IO, Any

import frameloom._core as _core
from frameloom.errors import IoError

Source = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes]


def is_source(value: Any) -> bool:
    kinds = str | os.PathLike | bytes | bytearray | memoryview
    return isinstance(value, kinds) or hasattr(value, "read")


_locks: "weakref.WeakValueDictionary[int, threading.Lock]" = weakref.WeakValueDictionary()
_locks_lock = threading.Lock()


def _lock_of(file: IO[bytes]) -> "threading.Lock":
    """All readers of one file object share its position, and so its lock."""
    with _locks_lock:
        return _locks.setdefault(id(file), threading.Lock())


class _FileReader:
    """Positioned reads of a seekable file object, from any thread."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._lock = _lock_of(file)
        raw = getattr(file, "raw", file)
        self._plain = type(file) in (io.FileIO, io.BufferedReader, io.BufferedRandom) and (
            type(raw) is io.FileIO
        )
        with self._lock:
            file.seek(0, os.SEEK_END)  # This also writes out what the file has buffered.
            self.size = file.tell()
        self._version = self._plain_version()

    def _plain_version(self) -> tuple[int, int] | None:
        if not self._plain:
            return None
        status = os.fstat(self._file.fileno())
        return status.st_size, status.st_mtime_ns

    def __call__(self, offset: int, size: int) -> bytes:
        if self._plain:
            # A forked child shares the file's position with its parent, so it is not used.
            data = os.pread(self._file.fileno(), size, offset)
            return data if self._plain_version() == self._version else b""
        parts = []
        with self._lock:
            self._file.seek(offset)
            while size and (part := self._file.read(size)):
                parts.append(part)
                size -= len(part)
        return b"".join(parts)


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
        except (OSError, ValueError) as error:
            raise IoError(f"{self._name}: cannot read: {error!r}") from error

    def __reduce__(self) -> tuple[Any, ...]:
        content = self._content
        return Held, (
            content if isinstance(content, bytes) else content(0, content.size),
            self._name,
        )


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
    if isinstance(entry, Held) or b"://" in entry or folder == os.getcwdb():
        return entry
    return os.path.join(folder, entry)
