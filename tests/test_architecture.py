"""The layers, the public names, and our actors as pykka sees them."""

import ast
import gc
import weakref

import pykka
import pytest

import consensus
from actors.runtime.mailbox import Dispatcher, LightActor
from consensus import Bus, Coordinator, StaticAgent
from tests.kit import ABC, ROOT, python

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
    done = python("-c", "import simulation, consensus; consensus.power", cwd=tmp_path)
    assert done.stdout == "A\n" and "rename yours" in done.stderr


@pytest.mark.parametrize(
    "base, arguments", [(pykka.ThreadingActor, []), (LightActor, [Dispatcher()])]
)
def test_our_runtime_behaves_as_pykkas_own(base, arguments):
    life = []

    class Counting(base):
        """Keeps a running total."""

        total = 0

        def on_start(self):
            life.append(self)

        def on_stop(self):
            life.remove(self)

        def on_receive(self, message):
            self.total += message
            return self.total

    ref = Counting.start(*arguments)
    ref.tell(1)
    assert (ref.ask(2), ref.proxy().total.get(), len(life)) == (3, 3, 1)
    with pytest.raises(TypeError):
        ref.ask("three")
    assert pykka.ActorRegistry.get_by_class(Counting) == [ref]
    assert (ref.stop(), ref.stop(), life) == (True, False, [])
    assert not pykka.ActorRegistry.get_by_class(Counting)
    with pytest.raises(pykka.ActorDeadError):
        ref.tell(1)


def test_panels_on_one_bus_do_not_hear_each_other():
    bus, heard = Bus(), []
    left, right = (Coordinator([StaticAgent("a", 1, o)], bus=bus, name=o) for o in "AB")
    left.subscribe(heard.append)
    assert right.decide(ABC, vote_id="v")["tallies"] == {"B": 1} and not heard
    assert left.decide(ABC, vote_id="v")["tallies"] == {"A": 1} and heard
    with pytest.raises(ValueError, match="already has a panel"):
        Coordinator(right.agents, bus=bus, name="B")
    agent = weakref.ref(right.agents[0])
    del right
    gc.collect()
    assert agent() is None
    assert Coordinator(left.agents, bus=bus, name="B").decide(ABC)["winner"] == "A"
