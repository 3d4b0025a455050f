"""The layers and the public names."""

import ast

import pytest

import consensus
from tests.kit import ROOT, python

LAYERS = ["protocol", "actors", "simulation", "consensus"]
IMPURE = {
    "asyncio",
    "pykka",
    "threading",
    "time",
    "os",
    "io",
    "pathlib",
    "random",
    "loguru",
    "numpy",
}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from ((node.module, alias.name) for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from ((alias.name, None) for alias in node.names)


@pytest.mark.parametrize("folder", [*LAYERS, "examples"])
def test_imports_run_one_way(folder):
    barred = LAYERS[LAYERS.index(folder) + 1 :] if folder in LAYERS else LAYERS[:-1]
    modules = (
        name for path in (ROOT / folder).rglob("*.py") for name, _ in imports_of(path)
    )
    used = {name.partition(".")[0] for name in modules}
    assert used and not used & {*barred, *(IMPURE if folder == "protocol" else ())}


def test_the_core_loads_nothing_heavy():
    done = python("-c", "from consensus import *; import sys; print(*sys.modules)")
    loaded = set(done.stdout.split())
    assert "pykka" in loaded and not loaded & {
        "simulation",
        "numpy",
        "pydantic",
        "typer",
        "openai",
    }


def test_type_checkers_see_the_names_that_load():
    declared = {
        n: m for m, n in imports_of(ROOT / "consensus" / "__init__.py") if "." in m
    }
    assert sorted(declared) == dir(consensus)
    del declared["RemoteAgent"]  # it needs an extra
    assert {name: getattr(consensus, name).__module__ for name in declared} == declared


def test_a_users_own_simulation_module_hides_only_the_laboratory(tmp_path):
    (tmp_path / "simulation.py").write_text(
        f"import sys; sys.path.append({str(ROOT)!r})\n"
        "import consensus\n"
        "print(consensus.Coordinator([consensus.StaticAgent('a', 1, 'A')]).decide()['winner'])\n"
    )
    script = (
        "import simulation; from consensus import batch, calibrate, evaluate\n"
        "print('loaded'); from consensus import power"
    )
    done = python("-c", script, cwd=tmp_path)
    assert done.stdout == "A\nloaded\n" and "rename yours" in done.stderr
