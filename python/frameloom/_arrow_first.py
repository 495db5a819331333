"""Loads pyarrow's Parquet library before the engine does.

It carries its own OpenSSL, to which it binds only while the system's is out of its sight.
"""

import ctypes
import importlib.util
from pathlib import Path

if (_spec := importlib.util.find_spec("pyarrow")) and _spec.origin:
    for _library in Path(_spec.origin).parent.glob("libparquet.so.*"):
        ctypes.CDLL(str(_library))
