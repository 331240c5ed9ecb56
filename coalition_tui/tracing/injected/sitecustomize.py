"""What `coalition watch` puts into a Python program, through PYTHONPATH. It loads the probe from the next folder.

It runs in the program's own environment, which may have another Python and no Coalition. Nothing that fails in here
may reach the program.
"""

import importlib.util
import os
import sys
from contextlib import suppress
from importlib.machinery import PathFinder

_HERE = os.path.dirname(__file__)  # noqa: PTH120 (pathlib would slow every start)


def _load_the_probe() -> None:
    """Under a name of its own, so that nothing else of Coalition is imported."""
    first_file = os.sep.join([_HERE, os.pardir, "probe", "__init__.py"])  # noqa: PTH118
    spec = importlib.util.spec_from_file_location("coalition_probe", os.path.normpath(first_file))
    if spec and spec.loader:
        sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[spec.name])
        importlib.import_module(spec.name + ".setup").install()


def _run_the_programs_own() -> None:
    """Python runs only the first `sitecustomize` that it finds, which is this one."""
    sys.path[:] = [folder for folder in sys.path if folder != _HERE]
    spec = PathFinder.find_spec(__name__)
    if spec and spec.loader:
        sys.modules[__name__] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[__name__])


if __name__ == "sitecustomize":
    with suppress(Exception):
        _load_the_probe()
    _run_the_programs_own()
