"""A model's first layer, straight from the decoder's planes."""

from frameloom.torch.inputs import Prepared, nv12
from frameloom.torch.stem import Stem, fuse

__all__ = ["Prepared", "Stem", "fuse", "nv12"]
