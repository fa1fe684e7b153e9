"""Running a script as if only the base install were there. The test extras hide what it lacks."""

import subprocess
import sys

_PREAMBLE = """
import sys
from importlib.machinery import PathFinder

HIDDEN = {"pandas", "polars", "openpyxl", "pytz", "dask", "distributed", "torch", "transformers", "xgboost"}

class BaseInstall(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return None if name in HIDDEN else super().find_spec(name, path, target)

sys.meta_path[sys.meta_path.index(PathFinder)] = BaseInstall
"""
_ENDING = "\nassert not HIDDEN & set(sys.modules)"


def run_in_base_install(script, *arguments):
    """Return what the script printed."""
    return subprocess.check_output([sys.executable, "-c", _PREAMBLE + script + _ENDING, *arguments], text=True)
