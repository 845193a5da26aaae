"""Loading a pickle without running its code."""

import pickle
from collections import OrderedDict
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from typing import IO, Any

from ppe_sdk.errors import ModelError


def unsafe_reference(name: str) -> ModelError:
    return ModelError(f"it refers to {name}, and loading that could run code")


def load_pickle(
    stream: IO[bytes], stand_ins: Mapping[str, Any], persistent_load: Callable[[Any], Any] | None = None
) -> Any:
    """Each class or function that the pickle names is replaced by its stand-in, and any other is refused.

    A key is `module.name`, and may hold a `*`. A pickle can set attributes of what it is given, so a stand-in that is
    a function of ours must be made anew for each load.
    """
    allowed = {"collections.OrderedDict": OrderedDict, "torch._utils._rebuild_parameter": lambda tensor, *_: tensor}
    allowed |= stand_ins

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            for pattern, stand_in in allowed.items():
                if fnmatchcase(f"{module}.{name}", pattern):
                    return stand_in
            raise unsafe_reference(f"{module}.{name}")

        def persistent_load(self, reference: Any) -> Any:
            return (persistent_load or super().persistent_load)(reference)

    return Unpickler(stream).load()
