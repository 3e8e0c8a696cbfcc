"""Starts promptopt's hooks in any Python process, and then the sitecustomize that this one hides."""

import importlib.machinery
import importlib.util
import os
import sys


def run_hidden() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    others = [entry for entry in sys.path if os.path.abspath(entry) != here]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        module = importlib.util.module_from_spec(spec)
        sys.modules["sitecustomize"] = module
        spec.loader.exec_module(module)


try:
    import promptopt_hooks

    promptopt_hooks.install()
finally:
    run_hidden()
