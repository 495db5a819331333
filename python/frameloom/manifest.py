"""A batch's account of itself."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import frameloom._core as _core
from frameloom.arguments import Location
from frameloom.errors import IoError
from frameloom.record import Record


class Manifest(Record):
    """A dict that can be saved as JSON, and prints as a few lines. `frameloom.replay` takes it."""

    @classmethod
    def parse(cls, text: str) -> "Manifest":
        """The manifest that this JSON holds."""
        fields: Any = json.loads(text)
        return cls(fields)

    @classmethod
    def read(cls, given: Mapping[str, Any] | Location) -> "Manifest":
        """From a dict, its JSON, or a file of that. The engine checks the rest of it."""
        fields: Any = given
        try:
            if isinstance(given, str) and given.lstrip().startswith("{"):
                fields = json.loads(given)
            elif not isinstance(given, Mapping):
                fields = json.loads(Path(given).read_bytes())
        except OSError as error:
            name = _core.display_name(os.fsencode(error.filename or ""))
            raise IoError(f"{name}: cannot read: {error.strerror}") from None
        except (ValueError, RecursionError) as error:
            raise ValueError(f"this is not a manifest: {error}") from None
        output = fields.get("output") if isinstance(fields, Mapping) else None
        if not isinstance(output, Mapping) or not all(
            isinstance(({"array": ""} | dict(output)).get(key), str)
            for key in ("device", "dtype", "array")
        ):
            raise ValueError("this is not a manifest: its output is missing or damaged")
        return cls(fields)

    def __repr__(self) -> str:
        return str(_core.manifest_text(json.dumps(self))).rstrip()
