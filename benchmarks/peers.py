"""One weighted decision, written for each peer as its best user would.

Each function takes ``[(weight, opinion), ...]`` and an exit stack, builds its voters
once, and returns an async function that holds one vote and returns the winner.
"""

# The frameworks are installed only with the bench extra.
# pylint: disable=import-outside-toplevel,import-error,missing-docstring

import asyncio
import operator
import os
from collections import Counter
from dataclasses import dataclass
from typing import Annotated, Never, TypedDict

import pykka

os.environ.update(
    OTEL_SDK_DISABLED="true",
    AUTOGEN_DISABLE_RUNTIME_TRACING="true",
    ENABLE_INSTRUMENTATION="false",
    LANGSMITH_TRACING="false",
)
OPTIONS = ["A", "B", "C"]


def tally(ballots):
    sums = Counter()
    for weight, opinion in ballots:
        sums[opinion] += weight
    winner, top = sums.most_common(1)[0]
    return winner if 2 * top > sums.total() else None


@dataclass
class Question:
    options: list[str]


@dataclass
class Answer:
    weight: int
    opinion: str


async def queue_loop(seats, stack):
    replies, inboxes = asyncio.Queue(), [asyncio.Queue() for _ in seats]

    async def voter(inbox, seat):
        while await inbox.get():
            replies.put_nowait(seat)

    for each in zip(inboxes, seats):
        stack.callback(asyncio.create_task(voter(*each)).cancel)

    async def vote():
        for inbox in inboxes:
            inbox.put_nowait(OPTIONS)
        return tally([await replies.get() for _ in seats])

    return vote


async def pykka_threads(seats, stack):
    class Voter(pykka.ThreadingActor):
        def __init__(self, seat):
            super().__init__()
            self.seat = seat

        def on_receive(self, message):
            return self.seat

    voters = [Voter.start(seat) for seat in seats]
    for voter in voters:
        stack.callback(voter.stop)

    async def vote():
        return tally(pykka.get_all([each.ask(OPTIONS, block=False) for each in voters]))

    return vote


async def autogen(seats, stack):
    import autogen_core as core

    class Voter(core.BaseAgent):
        def __init__(self, seat):
            super().__init__("voter")
            self.seat = seat

        async def on_message_impl(
            self, message, ctx
        ):  # pylint: disable=unused-argument
            return Answer(*self.seat)

    runtime = core.SingleThreadedAgentRuntime()
    await Voter.register(
        runtime,
        "voter",
        lambda: Voter(
            seats[int(core.AgentInstantiationContext.current_agent_id().key)]
        ),
    )
    voters = [core.AgentId("voter", str(number)) for number in range(len(seats))]
    runtime.start()
    stack.push_async_callback(runtime.stop)

    async def vote():
        asked = (runtime.send_message(Question(OPTIONS), voter) for voter in voters)
        return tally((a.weight, a.opinion) for a in await asyncio.gather(*asked))

    return vote


async def agent_framework(seats, _stack):
    from agent_framework import Executor, WorkflowBuilder, WorkflowContext, handler

    class Source(Executor):
        @handler
        async def ask(self, question: Question, ctx: WorkflowContext[Question]) -> None:
            await ctx.send_message(question)

    class Voter(Executor):
        seat = (0, "")

        @handler
        async def answer(self, _: Question, ctx: WorkflowContext[Answer]) -> None:
            await ctx.send_message(Answer(*self.seat))

    class Sink(Executor):
        @handler
        async def count(
            self, said: list[Answer], ctx: WorkflowContext[Never, str]
        ) -> None:
            await ctx.yield_output(tally((a.weight, a.opinion) for a in said))

    source, voters = Source(id="source"), [Voter(id=f"v{n}") for n in range(len(seats))]
    for voter, seat in zip(voters, seats):
        voter.seat = seat
    builder = WorkflowBuilder(start_executor=source).add_fan_out_edges(source, voters)
    workflow = builder.add_fan_in_edges(voters, Sink(id="sink")).build()

    async def vote():
        return (await workflow.run(Question(OPTIONS))).get_outputs()[0]

    return vote


async def langgraph(seats, stack, journal=None):
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        options: list[str]
        ballots: Annotated[list, operator.add]
        winner: str

    def voter(seat):
        async def answer(_):
            return {"ballots": [seat]}

        return answer

    async def count(state):
        return {"winner": tally(state["ballots"])}

    graph, names = StateGraph(State), [f"v{n}" for n in range(len(seats))]
    for name, seat in zip(names, seats):
        graph.add_node(name, voter(seat)).add_edge(START, name)
    graph.add_node("count", count).add_edge(names, "count")
    saver = journal and AsyncSqliteSaver.from_conn_string(journal)
    app = graph.compile(checkpointer=saver and await stack.enter_async_context(saver))

    async def vote():
        config = journal and {"configurable": {"thread_id": os.urandom(8).hex()}}
        return (await app.ainvoke({"options": OPTIONS}, config))["winner"]

    return vote


FRAMEWORKS = {
    "autogen-core": autogen,
    "agent-framework-core": agent_framework,
    "langgraph": langgraph,
}
