"""A signature changes with whatever shapes an answer, and with nothing else."""

import ast
import asyncio
import functools
import importlib
import inspect
import itertools
import linecache
import shutil
import sys
import textwrap
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from actors.agents.function import FunctionAgent
from actors.digest import digest
from actors.signatures import (
    derived_signature,
    describe_code,
    describe_rules,
    signature_of,
    signatures_of,
)
from consensus import (
    Agent,
    Coordinator,
    FollowerAgent,
    RankedAgent,
    StartVote,
    StaticAgent,
    VoteWorkflowBuilder,
    read_journal,
)
from protocol.rules import Rules
from tests.kit import ABC, ROOT, Scripted, python

IMPORTS = """
import collections, dataclasses, enum, functools, os, pathlib, re, string, threading
import configparser, numpy, time, typing
from consensus import Agent, Ballot, StaticAgent
"""

# Each program defines "judge". It has EDIT where a change would shape the answers.
PROGRAMS = {
    "body": "def judge(q): return 'EDIT'",
    "lambda": "other, judge = lambda q: 'A', lambda q: q in {'EDIT', 'x', 'y'}",
    "default": "def judge(q, *, style='EDIT'): return style",
    "partial": "judge = functools.partial(lambda style, q: q, {'style': 'EDIT'})",
    "constant": "PROMPT = 'EDIT'\ndef judge(q): return [PROMPT for _ in q]",
    "rubric": "RUBRIC = {}\nRUBRIC['a'] = ['EDIT']\ndef judge(q): return RUBRIC.get(q)",
    "pattern": "CUE = re.compile('EDIT')\ndef judge(q): return bool(CUE.match(q))",
    "template": "T = string.Template('EDIT')\ndef judge(q): return T.substitute()",
    "path": "P = pathlib.Path('/EDIT/model')\ndef judge(q): return P.name",
    "enum": "class E(enum.Enum): A = 'EDIT'\ndef judge(q): return E.A.value",
    "helpers that recurse": """
        def ask(n): return again(n - 1) if n else 'EDIT'
        def again(n): return ask(n)
        def judge(q): return ask(2)
    """,
    "cached": "@functools.cache\ndef judge(q): return 'EDIT'",
    "copied before it is changed": """
        SHOTS = [dict(role='user')]
        SHOTS[0]['text'] = 'EDIT'
        def judge(q):
            one, two, three = SHOTS[:], SHOTS + [q], list(SHOTS)
            one.append(q); two.append(q); three.append(q)
    """,
    "global logs": """
        CALLS, SEEN, COUNT, STYLE = [], collections.Counter(), 0, 'EDIT'
        def judge(q):
            global COUNT
            COUNT += 1
            CALLS.append(q)
            SEEN[q if q else len(CALLS)] += 1
            return STYLE
    """,
    "counter among settings": """
        CONFIG = {'calls': 0, 'style': 'EDIT', 'log': []}
        def judge(q):
            CONFIG['calls'] += 1
            CONFIG['log'].append(q)
            CONFIG['last'] = q
            return str(CONFIG)
    """,
    "closure": """
        def make(styles, log, by_question):
            count = 0
            def note(log, q): log.append(q)
            async def judge(q):
                nonlocal count
                count += 1
                note(log, q)
                by_question[q].append(count)
                return styles[0]
            return judge
        judge = make(['EDIT'], [], collections.defaultdict(list))
    """,
    "log as an argument": """
        def ask(log, style, q, seen=set()):
            alias = log
            alias.append(q); seen.add(q)
        judge = functools.partial(ask, [], ['EDIT'])
    """,
    "counting decorator": """
        def counted(function):
            def wrapper(*args):
                wrapper.calls += 1
                return function(*args)
            wrapper.calls = 0
            return wrapper
        @counted
        def judge(q): return 'EDIT'
    """,
    "lazy client": """
        CLIENT = None
        def judge(q):
            global CLIENT
            CLIENT = CLIENT or dict(model='EDIT')
    """,
    "callable object": """
        class Judge:
            made = 0
            def __init__(self):
                self.log, self.lock = [], threading.Lock()
            def restyle(self, style): self.style = style
            @functools.cached_property
            def client(self): return object()
            def note(self, q): self.log += [q]
            def __call__(self, q):
                with self.lock:
                    type(self).made += 1
                    self.note(q)
                return self.client and self.style
        judge = Judge()
        judge.restyle('EDIT')
    """,
    "bound method": """
        @dataclasses.dataclass(slots=True)
        class Judge:
            styles: set
            calls: int = 0
            def ask(self, q): self.calls += 1
        judge = Judge({'EDIT', 'x', 'y'}).ask
    """,
    "agent's method": """
        class Base(Agent):
            def vote(self, options): return 'EDIT'
        class Mine(Base): pass
        judge = Mine('a', 1)
    """,
    "agent's arguments": """
        class Mine(Agent):
            def __init__(self, name, styles, log, calls=0):
                super().__init__(name, 1)
                self.styles, self.log, self.calls = styles, log, calls
                self.process = os.getpid()
            async def vote(self, options):
                self.calls += 1
                self.log.append(options)
        judge = Mine('a', ['EDIT'], [])
    """,
    "agent's argument under another name": """
        class Mine(StaticAgent):
            def __init__(self, style):
                super().__init__('a', 1, 'A')
                self._prompt = style.strip()
        judge = Mine('EDIT')
    """,
    "setter that the constructor calls": """
        LOG = []
        class Judge:
            def __init__(self):
                self.notes = LOG
                self.restyle('a')
                self.ask = lambda q: self.notes.append(q)
            def restyle(self, style): self.style = style
        judge = Judge()
        judge.style = 'EDIT'
        judge = judge.ask
    """,
    "agent that wraps another": """
        class Mine(Agent):
            def __init__(self, inner):
                super().__init__('a', 1)
                self.inner = inner
            def vote(self, options): return self.inner.initial_opinion
        judge = Mine(StaticAgent('b', 1, 'EDIT'))
    """,
    "agent's attribute that is set afterwards": """
        def prompt(agent): return agent.style
        class Mine(Agent):
            def vote(self, options): return prompt(self)
        judge = Mine('a', 1)
        judge.style, judge.unread = 'EDIT', os.getpid()
    """,
    "agent that loads its prompt": """
        os.environ['STYLE'] = 'EDIT'
        class Mine(Agent):
            def __init__(self):
                super().__init__('a', 1)
                self.style, self.calls = os.environ['STYLE'], 0
                self.born = time.time()
            def vote(self, options):
                self.calls += time.time() > self.born
                return self.style
        judge = Mine()
    """,
    "agent's keywords": """
        class Mine(Agent):
            def __init__(self, **more):
                super().__init__('a', 1)
                vars(self).update(more)
            def vote(self, options): return self.style
        judge = Mine(style='EDIT')
    """,
    "agent's replaced method": """
        judge = StaticAgent('a', 1, 'A')
        judge.choose = lambda call: 'EDIT'
    """,
    "agent that changes its mind": """
        class Mine(Agent):
            def vote(self, options): self.initial_opinion = options[0]
        judge = Mine('a', 1, 'EDIT')
    """,
    "agent's conversation": """
        class Mine(Agent):
            def __init__(self, system):
                super().__init__('a', 1)
                self.messages = [{'role': 'system', 'content': system}]
            def vote(self, options): self.messages.append(options)
        judge = Mine('EDIT')
    """,
    "logs that a helper or an array keeps": """
        def note(q, where): where.append(q)
        class Mine(Agent):
            def __init__(self):
                super().__init__('a', 1)
                self.log, self.styles, self.counts = [], ['EDIT'], numpy.zeros(2)
                self.times = []
            def time(self, into): into += [1]
            def vote(self, options):
                note(self.styles, self.log)
                self.time(into=self.times)
                self.counts[0] += 1
        judge = Mine()
    """,
    "ballot": "judge = StaticAgent('a', 1, Ballot('A', reason='EDIT'))",
    "prompt in a docstring": """
        import json
        class Verdict(typing.NamedTuple):
            vote: str
        @dataclasses.dataclass
        class Style:
            words: list = dataclasses.field(default_factory=lambda: ['EDIT'])
        class Mine(StaticAgent):
            '''Judge
            fairly.'''
            async def respond(self, call):
                text = f"{self.__doc__!r:>{len(call.options)}} {[o for o in Style().words]}"
                await super().respond(call)
                return Verdict(json.dumps({k: str(text) for k in sorted(call.options)}))
        judge = Mine('a', 1, 'A')
    """,
    "array": "LIMITS = numpy.array([len('EDIT'), ord('EDIT'[0])])\ndef judge(q): return LIMITS[0]",
    "nested schema": """
        import pydantic
        class Step(pydantic.BaseModel):
            grade: typing.Annotated[str, pydantic.AfterValidator(lambda text: text)]
            why: str = pydantic.Field(description='EDIT')
        class Reply(pydantic.BaseModel):
            steps: list[Step] | None
        def judge(q): return Reply.model_json_schema()
    """,
    "type of a field": """
        @dataclasses.dataclass
        class Reply:
            vote: typing.Literal['EDIT']
        def judge(q): return Reply('')
    """,
    "typed dict": """
        class Reply(typing.TypedDict):
            EDIT: str
        def judge(q): return Reply
    """,
    "names in a table": """
        import pandas
        judge = functools.partial(lambda table, q: q, pandas.Series([1], ['EDIT']))
    """,
    "inner class": "N = 'EDIT'\ndef judge(q):\n class Own: n = N\n return Own.n",
    "dispatch": """
        judge = functools.singledispatch(lambda q: q)
        judge.register(str, lambda q: 'EDIT')
    """,
    "default dict": """
        SCORES = collections.defaultdict(int, EDIT=1)
        judge = functools.partial(lambda scores, q: scores[q], scores=SCORES, q='')
        judge = lambda q, ask=judge: ask(q=q)
    """,
    "Jinja template": """
        import jinja2
        loader = jinja2.FunctionLoader(lambda name: os.environ.pop('PAGE'))
        os.environ['PAGE'] = '{% block ask %}EDIT {{ q }}{% endblock %}'
        PAGE = jinja2.Environment(loader=loader).get_template('prompt')
        def judge(q): return PAGE.render(q=q)
    """,
    "fitted model": """
        from sklearn import linear_model
        model = linear_model.Ridge().fit([[0], [1]], [0, ord('EDIT'[0])])
        judge = lambda q, model=model: model.predict([[len(q)]])
    """,
    "fitted trees": """
        from sklearn import ensemble, pipeline
        model = pipeline.make_pipeline(ensemble.ExtraTreesRegressor(2, random_state=0))
        model.fit([[0], [1]], [0, ord('EDIT'[0])])
        judge = lambda q, model=model: model.predict([[len(q)]])
    """,
    "method of a text": "judge = 'EDIT {}'.format",
    "mapping": """
        CONFIG = configparser.ConfigParser()
        CONFIG.read_string('[judge]\\nmodel = EDIT')
        def judge(q): return CONFIG['judge']['model']
    """,
}
each_program = pytest.mark.parametrize("name", PROGRAMS)


def program(name, edit="one"):
    return IMPORTS + textwrap.dedent(PROGRAMS[name]).replace("EDIT", edit)


def seat(judge):
    return judge if isinstance(judge, Agent) else FunctionAgent("a", 1, judge)


def executed(source):
    """Return the agent of a program that has no file, as in a notebook."""
    namespace = {"__name__": "__main__"}
    exec(source, namespace)  # pylint: disable=exec-used
    return seat(namespace["judge"])


@pytest.fixture(name="load")
def _load(tmp_path, monkeypatch):
    """Write modules into a new folder, and seat ``judges.judge`` from there."""
    folders = (tmp_path / str(number) for number in itertools.count())

    def load(judges, then, **siblings):
        (folder := next(folders)).mkdir()
        monkeypatch.syspath_prepend(folder)
        for name, source in {"judges": judges, **siblings}.items():
            (folder / f"{name}.py").write_text(source)
        try:
            return then(seat(importlib.import_module("judges").judge))
        finally:
            for name in ("judges", *siblings):
                sys.modules.pop(name, None)

    return load


@pytest.fixture(name="sign")
def _sign(load):
    return functools.partial(load, then=signature_of)


@each_program
def test_an_edit_changes_the_signature(name, sign):
    one, two = program(name), program(name, "two")
    assert sign(one) == sign(one) != sign(two)
    if name != "agent's conversation":  # which only its source tells from a shared log
        assert signature_of(executed(one)) != signature_of(executed(two))


def ask_twice_and_sign(agent):
    """Return its signature before and after."""
    before = signature_of(agent)
    for question in "AB":
        if isinstance(agent, FunctionAgent):
            answer = agent.function(question)
        else:
            answer = agent.respond(StartVote("v", ("A", "B"), question))
        if inspect.iscoroutine(answer):
            asyncio.run(answer)
    return before, signature_of(agent)


@each_program
def test_being_asked_changes_nothing(name, load):
    before, after = load(program(name), then=ask_twice_and_sign)
    assert before == after


@pytest.mark.parametrize("name", ["global logs", "closure", "agent's arguments"])
def test_nor_does_it_where_there_is_no_source(name):
    before, after = ask_twice_and_sign(executed(program(name)))
    assert before == after


def test_other_processes_seeds_and_folders_agree(tmp_path, monkeypatch):
    sources = [program(name) for name in PROGRAMS]
    sources.append(
        IMPORTS + "HERE = os.path.dirname(__file__)\nDATA = pathlib.Path(HERE, 'x')\n"
        "def judge(q): return DATA, HERE, __file__"
    )
    (first := tmp_path / "first").mkdir()
    for number, source in enumerate(sources):
        (first / f"m{number}.py").write_text(source)
    script = (
        "from tests.actors.test_signatures import *\n"
        f"for n in range({len(sources)}): print(signature_of(seat(__import__(f'm{{n}}').judge)))"
    )
    outputs = []
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    for seed, folder in enumerate([first, shutil.copytree(first, tmp_path / "moved")]):
        monkeypatch.setenv("PYTHONHASHSEED", str(seed))
        outputs.append(python("-c", script, cwd=folder).stdout.split())
    assert outputs[0] == outputs[1] and len(set(outputs[0])) == len(sources)


def test_comments_layout_neighbours_and_keys_change_nothing(sign):
    before = """
API_KEY = "old"
MINE, THEIRS = "a", "b"
def neighbour(q): return THEIRS
def judge(q):
    try: return max(MINE, API_KEY) if q else None
    except ValueError: pass
"""
    after = """
API_KEY = "new"
MINE, THEIRS = "a", "c"
def neighbour(q):
    return THEIRS.upper()

def judge(q):
    try:  # a comment
        return (
            max(MINE,
                API_KEY)
            if q else None
        )
    except ValueError:
        pass
"""
    assert sign(before) == sign(after)


@pytest.mark.parametrize(
    "judges",
    [
        "import prompts\ndef judge(q): return prompts.MINE",
        "from prompts import ask\ndef judge(q): return ask()",
        "from prompts import OPAQUE\ndef judge(q): return OPAQUE",
        "from prompts import HISTORY\ndef judge(q): HISTORY.append(q)",
        "def judge(q):\n import prompts\n return prompts.MINE",
        "def judge(q):\n from prompts import ask, MINE as m\n return ask()",
    ],
)
def test_a_sibling_module_counts_as_far_as_it_is_used(judges, sign):
    prompts = (
        "MINE, THEIRS = {!r}, 0\nOTHER = {!r}\nOPAQUE = iter([MINE])\n"
        "HISTORY = [MINE]\ndef ask(): return MINE"
    ).format
    first = sign(judges, prompts=prompts("a", "b"))
    assert first == sign(judges, prompts=prompts("a", "c"))
    assert first != sign(judges, prompts=prompts("c", "b"))


def test_a_constant_that_is_changed_in_a_running_program_counts():
    agent = executed("RUBRIC = ['a']\ndef judge(q): return RUBRIC")
    before = signature_of(agent)
    agent.function.__globals__["RUBRIC"].append("b")
    assert signature_of(agent) != before


def test_the_seat_is_no_part_of_it_and_a_given_signature_wins():
    for make in (
        lambda *seat, **more: StaticAgent(*seat, "A", **more),
        lambda *seat, **more: Scripted(*seat, "A", **more),
        lambda *seat, **more: FunctionAgent(*seat, str.upper, **more),
    ):
        agent = make("b", 2, timeout=3, cost=4)
        assert signature_of(make("a", 1)) == signature_of(agent)
        agent.signature = "v2"
        assert signature_of(agent) == "v2"


def test_a_class_may_change_its_timeout(sign):
    source = IMPORTS + (
        "class Mine(StaticAgent):\n timeout = {}\n"
        " def __init__(self): super().__init__('a', 1, 'A')\njudge = Mine()"
    )
    assert sign(source.format(1)) == sign(source.format(2))


def test_built_in_agents_are_known_by_class_and_settings():
    agents = [
        StaticAgent("a", 1, "A"),
        StaticAgent("a", 1, "B"),
        StaticAgent("a", 1, "A", reason="so"),
        FollowerAgent("a", 1, "A"),
        FollowerAgent("a", 1, "A", seed=1),
        RankedAgent("a", 1, ["A", "B"]),
        RankedAgent("a", 1, ["A", "C"]),
        Scripted("a", 1, "A"),
        Scripted("a", 1, "B"),
    ]
    assert len(set(map(signature_of, agents))) == len(agents)


def test_a_crowd_is_signed_as_its_members_would_be_alone():
    class Counting(Agent):
        """Counts its calls in a constructor's argument."""

        def __init__(self, number, calls):
            super().__init__(str(number), 1, number % 2)
            self.calls = calls

        def vote(self, options):
            self.calls += 1

    crowd = [Counting(number, calls=number) for number in range(4)]
    signatures = signatures_of(crowd)
    assert signatures == {each.agent_id: signature_of(each) for each in crowd}
    assert signatures["0"] == signatures["2"] != signatures["1"]


@pytest.mark.parametrize("size, reach", [(15, 14), (200, 2)])
def test_agents_on_a_network_can_be_signed(size, reach):
    class Neighbourly(StaticAgent):
        """Holds other agents."""

        def __init__(self, name, neighbours):
            super().__init__(name, 1, "A")
            self.neighbours = neighbours

    ring = [Neighbourly(str(number), []) for number in range(size)]
    for number, agent in enumerate(ring):
        agent.neighbours += [ring[number - step - 1] for step in range(reach)]
    before = signature_of(ring[1])
    assert before == signatures_of(ring[:3])["1"]
    ring[0].initial_opinion = "B"
    assert before != signature_of(ring[1])


def test_a_signature_may_build_on_the_derived_one():
    class Signed(StaticAgent):
        """Holds one of its own methods."""

        signature = property(lambda self: f"v1 {derived_signature(self)}")

        def __init__(self, opinion, hook=None):
            super().__init__("a", 1, opinion)
            self.hook = hook or self.choose

    assert signature_of(Signed("A")) == signature_of(Signed("A"))
    assert signature_of(Signed("A")) != signature_of(Signed("B"))


def test_a_workflow_is_known_by_its_members_and_rules_as_they_are_now():
    def workflow(opinion="A", weight=1, **rules):
        voter = StaticAgent("a", weight, opinion)
        return VoteWorkflowBuilder().add_voter(voter).build(**rules).as_agent()

    agent = workflow()
    assert signature_of(agent) == signature_of(workflow(timeout=9))
    others = [workflow(), workflow("B"), workflow(weight=2), workflow(max_rounds=2)]
    agent.inner_panel.add_agent(StaticAgent("b", 1, "B"))
    assert len(set(map(signature_of, [agent, *others]))) == 5


def test_a_workflow_is_known_by_the_code_of_its_aggregator():
    source = IMPORTS + (
        "from consensus import VoteWorkflowBuilder as Builder\n"
        "class Mine:\n def aggregate(self, votes): return votes[{}].vote\n"
        "judge = Builder().add_voter(str).aggregator(Mine()).build().as_agent()"
    )
    first, last = (executed(source.format(place)) for place in (0, -1))
    assert signature_of(first) != signature_of(last)


def test_rules_are_described_as_format_1_journals_have_them():
    assert describe_rules(Rules(normalize=lambda text: text.strip("."))) == {
        "threshold": "1/2",
        "inclusive": False,
        "max_rounds": 3,
        "quorum": "1/2",
        "force": True,
        "collect": "all",
        "aggregator": "ThresholdAggregator()",
        "normalize": "lambda 18060779f1a19927",
    }


def test_newer_rules_are_described_only_when_they_are_set():
    plain, scaled = (Rules(aggregator="average", scale=s) for s in (None, (1, 5)))
    assert describe_rules(scaled) == describe_rules(plain) | {"scale": [1, 5]}
    assert describe_rules(Rules(ordered=False))["ordered"] is False


def test_an_agent_in_a_model_is_known_by_its_settings_and_not_by_the_others():
    class Citizen(StaticAgent):
        """Holds the model that holds it."""

        def __init__(self, name, town):
            super().__init__(name, 1, "A")
            self.town = town

    town = SimpleNamespace(tax=1)
    town.citizens = [Citizen(str(number), town) for number in range(20)]
    town.council = Coordinator(town.citizens)
    before = signature_of(town.citizens[0])
    town.citizens[1].initial_opinion = "B"
    assert signature_of(town.citizens[0]) == before
    town.tax = 2
    assert signature_of(town.citizens[0]) != before


def test_every_python_and_every_release_derives_the_same_signatures(sign):
    """If this fails, an upgrade makes users buy their answers again."""
    signature_of(executed(program("body")))
    libraries = "pydantic", "pandas", "jinja2", "sklearn"  # which have releases too
    names = [n for n, text in PROGRAMS.items() if not any(x in text for x in libraries)]
    assert digest([sign(program(name)) for name in sorted(names)]) == "bd6dd31e2ff50d6a"


def test_lambdas_on_one_line_differ(sign):
    both = "judges = [lambda q: 'A', lambda q: 'B']\njudge = judges[{}]"
    alone = sign("judge = lambda q: 'B'")
    assert sign(both.format(0)) != sign(both.format(1)) == alone


def test_it_is_the_running_code_that_counts_and_not_its_edited_file(load, sign):
    def sign_after(edit):
        def then(agent):
            Path(inspect.getfile(agent.function)).write_text(edit, "utf-8")
            return signature_of(agent)

        return load(old, then)

    old, new = (f"def judge(q): return {vote!r}" for vote in "AB")
    assert sign_after(f"# Moved down.\n{old}") == sign(old)
    assert sign_after(new) != sign(new)


EDITS = {
    "constant": "PROMPT = 'two'",
    "rubric": "RUBRIC['a'].append('two')",
    "enum": "E = enum.Enum('E', {'A': 'two'})",
    "helpers that recurse": "def again(n): return 'two'",
    "default": "judge.__kwdefaults__['style'] = 'two'",
    "counter among settings": "CONFIG['style'] = 'two'",
    "closure": "inspect.getclosurevars(judge).nonlocals['styles'][0] = 'two'",
    "callable object": "judge.restyle('two')",
    "bound method": "judge.__self__.styles.add('two')",
    "agent's method": "Base.vote = lambda self, options: 'two'",
    "agent's keywords": "judge.style = 'two'",
    "agent that wraps another": "judge.inner.initial_opinion = 'two'",
    "ballot": "judge.signature = 'two'",
    "array": "LIMITS[1] = 2",
    "names in a table": "judge.args[0].index = ['two']",
    "default dict": "judge.__defaults__[0].keywords['q'] = 'two'",
    "mapping": "CONFIG['judge']['model'] = 'two'",
}


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_between_two_votes_of_one_coordinator_counts(name, load, tmp_path):
    def vote_edit_and_vote(agent):
        with Coordinator([agent], journal=tmp_path / "j", max_rounds=1) as panel:
            signed = [signature_of(agent)]
            panel.decide(ABC, "q", "before")
            namespace = vars(sys.modules["judges"])
            namespace["inspect"] = inspect
            exec(EDITS[name], namespace)  # pylint: disable=exec-used
            signed.append(signature_of(agent))
            panel.decide(ABC, "q", "after")
        return signed

    before, after = load(program(name), vote_edit_and_vote)
    filed = [vote["ballots"][0]["signature"] for vote in read_journal(tmp_path / "j")]
    assert before != after and filed == [before, after]


def test_an_edited_agent_does_not_get_its_old_answer(tmp_path):
    agent = StaticAgent("a", 1, "A")
    with Coordinator([agent], journal=tmp_path / "j") as panel:
        first = panel.decide(ABC, vote_id="v")
        agent.initial_opinion = "B"
        with pytest.raises(ValueError, match="setup of agent 'a'"):
            panel.decide(ABC, vote_id="v")
        agent.initial_opinion = "A"
        assert panel.decide(ABC, vote_id="v") == first


@pytest.mark.parametrize(
    "name", ["global logs", "closure", "agent's arguments", "array", "mapping"]
)
def test_answering_and_other_weights_cost_no_new_signature(
    name, load, tmp_path, monkeypatch
):
    def vote_thrice(agent):
        with Coordinator([agent], journal=tmp_path / "j") as panel:
            for weight in (1, 2, 3):
                panel.decide(ABC, "q", weights={"a": weight})

    spy = Mock(wraps=signatures_of)
    monkeypatch.setattr("actors.journal.signing.signatures_of", spy)
    load(program(name), vote_thrice)
    assert spy.call_count == 1


def test_an_aggregator_is_known_by_its_helpers_too(load):
    source = (
        "def pick(votes): return votes[{}].vote\n"
        "class Mine:\n def aggregate(self, votes): return pick(votes)\n"
        "judge = lambda q: Mine()"
    )

    def describe(agent):
        return describe_code(Rules(aggregator=agent.function("")))

    assert load(source.format(0), describe) != load(source.format(-1), describe)


def test_a_notebooks_judge_is_signed_as_it_would_be_in_a_file(sign, monkeypatch):
    cell = "import re\ndef judge(q): return re.escape(q)\n"
    lines = len(cell), None, cell.splitlines(keepends=True), "<cell>"
    monkeypatch.setitem(linecache.cache, "<cell>", lines)
    namespace = {"__name__": "__main__"}
    for statement in ast.parse(cell).body:
        code = compile(ast.Module([statement], []), "<cell>", "exec")
        exec(code, namespace)  # pylint: disable=exec-used
    assert signature_of(seat(namespace["judge"])) == sign(cell)
