"""How LLMAgent takes each way in which real servers fail."""

import time
from email.utils import formatdate

import pytest

from actors.agents.llm import retries
from actors.agents.llm.diagnosis import Fault, Trouble, diagnose
from actors.agents.llm.transport import Response
from consensus import Coordinator, LLMAgent
from protocol.messages import Usage
from tests import stub as acts
from tests.actors.judge import ask, formats, judge
from tests.kit import free_port
from tests.stub import COUNTED, Stub, answers, ballot, fails, says, votes

LONG = "The sea is wide and blue. " * 400  # 2,800 tokens
MUSING = "Each has its merits, and it is hard to say."
either_way = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_PAUSE", 0.001)


def only_if(condition, act):
    return answers(lambda request: act if condition(request) else "A")


def on_bad_rows(act):
    return only_if(lambda request: "bad row" in request.prompt, act)


def on_schemas(act):
    return only_if(lambda request: "json_schema" in str(request.body), act)


@pytest.mark.parametrize(
    "act",
    [
        acts.wrong_key,
        acts.wrong_key_as_400,
        acts.no_credit,
        acts.daily_quota,
        fails(402, "Insufficient credits."),
        fails(403, "Country, region, or territory not supported"),
        fails(404, "model 'smol' not found"),
        fails(429, "You exceeded your current quota.", code="insufficient_quota"),
        fails(429, "Quota exceeded for GenerateRequestsPerDayPerProject"),
        fails(429, Retry_After=formatdate(time.time() + 86400, usegmt=True)),
        fails(400, "Unrecognized request argument supplied: temprature"),
        fails(400, "Unsupported parameter: 'max_tokens' is not supported."),
        fails(400, "Invalid model: smol"),
        fails(400, "You have reached your specified API usage limits."),
    ],
)
def test_an_agent_that_is_down_is_known_by_one_request(act):
    with Stub(act) as stub:
        vote = ask(judge(stub))
    assert (vote.cause, vote.down, len(stub.requests)) == ("error", True, 1)
    assert vote.usage is None and "127.0.0.1" in vote.detail


def test_a_dead_server_is_down():
    vote = ask(LLMAgent("judge", 1, "smol", base_url=f"http://127.0.0.1:{free_port()}"))
    assert vote.down and "cannot reach 127.0.0.1" in vote.detail


def test_a_web_page_is_no_server():
    with Stub(fails(200, body=b"<html>Sign in", Content_Type="text/html")) as stub:
        vote = ask(judge(stub))
    assert vote.down and "base_url" in vote.detail


@either_way
@pytest.mark.parametrize(
    "act",
    [
        *(fails(status) for status in (408, 409, 500, 503, 529)),
        fails(502, body=b"<html>Bad gateway"),
        fails(200, body=b'{"choices": []}'),
        acts.drops,
        acts.fails_midway(502),
        acts.fails_midway("server_error"),
        acts.fails_midway("rate_limit_exceeded", "Too many tokens."),
        fails(400, "ThrottlingException: Too many tokens, please wait."),
        acts.aborted,
        says(ballot("A"), "error"),
        says(ballot("A"), "insufficient_system_resource"),
    ],
)
def test_what_may_pass_is_tried_four_times(act, stream):
    with Stub(*[act] * 7, votes("B")) as stub:
        agent = judge(stub, stream=stream)
        failed, passed = ask(agent), ask(agent)
    assert (failed.cause, failed.down, passed.vote) == ("error", False, "B")
    assert len(stub.requests) == 8
    assert failed.tokens + passed.tokens == stub.tokens()


@pytest.mark.parametrize(
    "act",
    [
        acts.rate_limited,
        fails(402, "Too much is in flight.", Retry_After=0),
        fails(429, "Too many tokens. You exceeded your quota; check your billing."),
    ],
)
def test_a_rate_limit_is_waited_out(act):
    with Stub(*[act] * 6, acts.unavailable, votes("A")) as stub:
        assert ask(judge(stub)).vote == "A"


def test_retry_after_is_obeyed_within_the_deadline():
    with Stub(fails(429, "slow down", Retry_After=30)) as stub:
        vote = ask(judge(stub, timeout=0.8))
    assert (vote.cause, vote.down, len(stub.requests)) == ("timeout", False, 1)
    assert "slow down" in vote.detail


def test_every_spelling_of_a_wait(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1000)
    for headers, seconds in [
        ({"retry-after": "2.5"}, 2.5),
        ({"retry-after": "9", "retry-after-ms": "250"}, 0.25),
        ({"retry-after": formatdate(1020, usegmt=True)}, 20),
        ({"retry-after": formatdate(900, usegmt=True)}, 0),
        ({"retry-after": "soon"}, None),
    ]:
        assert diagnose(Response(429, headers, b""), "host").wait == seconds


def test_being_told_to_wait_no_time_is_no_reason_to_spin():
    pauses = [retries.pause_after([Fault(Trouble.BUSY, "", 0)] * n) for n in (1, 9)]
    assert 0 < pauses[0] < pauses[1]


@either_way
@pytest.mark.parametrize(
    "act",
    [
        acts.too_long,
        acts.filtered,
        acts.moderated,
        fails(400, "prompt is too long: 210000 tokens > 200000 maximum"),
        fails(400, "The input token count (1200000) exceeds the maximum allowed."),
        fails(400, "the request exceeds the available context size"),
        fails(400, "Maximum context length is 9 (7 in the response_format schemas)"),
        fails(400, "Content Exists Risk"),
        fails(413, body=b"<html>nginx"),
        fails(429, "Request too large for smol on tokens per min (TPM): Limit 30000"),
        acts.fails_midway(400, "This endpoint's maximum context length is 8192."),
        says(ballot("A"), "content_filter"),
        says("", refusal="I cannot help with that."),
    ],
)
def test_a_question_that_can_never_work_costs_one_request(act, stream):
    with Stub(on_bad_rows(act)) as stub:
        agent = judge(stub, stream=stream)
        bad, good = ask(agent, "bad row"), ask(agent)
    assert (bad.cause, bad.down, good.vote) == ("refused", False, "A")
    assert formats(stub) == ["json_schema"] * 2


@pytest.mark.parametrize("status", [400, 403, 422])
def test_unknown_wording_is_settled_by_a_harmless_question(status):
    with Stub(on_bad_rows(fails(status, "Nein."))) as stub:
        agent = judge(stub)
        first, good = ask(agent, "bad row"), ask(agent)
        assert (first.cause, good.vote) == ("refused", "A")
        assert first.tokens + good.tokens == stub.tokens()
        assert formats(stub)[-1] == "json_schema"
        stub.requests.clear()
        assert ask(agent, "bad row").cause == "refused" and len(stub.requests) == 2
        stub.script = [fails(status, "Nein.")]
        assert ask(agent).down


@pytest.mark.parametrize(
    "act, settings",
    [
        (acts.too_long, {"params": {"max_tokens": 9000}}),
        (acts.too_long, {"instructions": LONG}),
        (acts.forgets("A", 512), {"instructions": LONG}),
        (fails(403, "Your account has been flagged."), {}),
    ],
)
def test_what_only_sounds_like_one_questions_fault_is_an_outage(act, settings):
    with Stub(act) as stub:
        assert ask(judge(stub, **settings)).down


def test_a_question_that_an_error_repeats_is_not_taken_for_its_cause():
    echo = {"detail": [{"loc": ["body", "seed"], "msg": "no", "input": "moderation"}]}
    with Stub(fails(422, body=echo)) as stub:
        assert ask(judge(stub)).down


def test_a_format_that_the_server_lacks_is_given_up_for_all():
    lacks = fails(400, "This response_format type is unavailable now")
    with Stub(on_schemas(lacks)) as stub:
        agent = judge(stub)
        assert ask(agent).vote == ask(agent, options="AD").vote == "A"
    assert formats(stub) == ["json_schema", "json_object", "json_object"]
    assert "JSON" in stub.requests[1][1]["messages"][0]["content"]


def test_a_server_with_no_json_mode_is_asked_in_plain_text():
    lacks = fails(400, "response_format is not supported")
    with Stub(
        only_if(lambda request: "response_format" in request.body, lacks)
    ) as stub:
        agent = judge(stub)
        assert ask(agent).vote == ask(agent).vote == "A"
    assert formats(stub) == ["json_schema", "json_object", None, None]


def test_a_schema_rejected_for_no_known_reason_is_given_up_after_two_questions():
    with Stub(on_schemas(fails(400))) as stub:
        agent = judge(stub)
        assert [ask(agent).vote for _ in range(3)] == ["A"] * 3
    assert formats(stub) == ["json_schema", "json_object"] * 2 + ["json_object"]


def test_too_many_options_lose_the_schema_for_that_question_only():
    words = "Invalid schema for response_format: Expected at most 1000 enum values."
    many = ["A", *map(str, range(1000))]
    with Stub(only_if(lambda r: "'999'" in str(r.body), fails(400, words))) as stub:
        agent = judge(stub)
        assert ask(agent, options=many).vote == ask(agent).vote == "A"
    assert formats(stub) == ["json_schema", "json_object", "json_schema"]


@pytest.mark.parametrize(
    "stream, words",
    [
        (True, "Your organization must be verified to stream this model."),
        (True, "Unrecognized request argument supplied: stream_options"),
        (False, "This model only supports stream mode."),
    ],
)
def test_streaming_is_turned_off_or_on_as_the_server_demands(stream, words):
    with Stub(only_if(lambda r: r.streams == stream, fails(400, words))) as stub:
        agent = judge(stub)
        assert [ask(agent, may_cancel=stream).vote for _ in range(2)] == ["A", "A"]
    assert [body["stream"] for _, body in stub.requests] == [stream] + [not stream] * 2
    assert formats(stub) == ["json_schema"] * 3


@either_way
@pytest.mark.parametrize(
    "text, finish",
    [
        (ballot("A"), "length"),
        ("The answer is A", "model_length"),
        ("The answer is A", None),
        ("", "stop"),
    ],
)
def test_a_reply_that_is_not_whole_is_paid_for_and_never_read(text, finish, stream):
    with Stub(says(text, finish)) as stub:
        vote = ask(judge(stub, stream=stream))
    assert (vote.cause, vote.reply, vote.usage) == ("invalid", "", Usage(7, 4))


def test_a_stream_that_ends_early_and_tidily_may_pass():
    def act(request):
        request.open_stream()
        request.delta({"content": ballot("A")})
        request.chunk(b"")

    with Stub(act) as stub:
        assert ask(judge(stub)).cause == "error"


@either_way
def test_only_the_text_parts_of_a_reply_are_read(stream):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": ballot("A")}]}
    parts = [thinking, {"type": "text", "text": ballot("B")}]
    with Stub(says("", content=parts)) as stub:
        assert ask(judge(stub, stream=stream)).vote == "B"


def test_only_the_first_of_several_choices_is_read():
    def act(request):
        request.open_stream()
        request.chunk(b": keep-alive\r\n\r\n")
        for second, first in zip(ballot("A"), ballot("B")):
            request.delta({"content": second}, index=1)
            request.delta({"content": first})
        request.delta({}, "stop")
        request.delta({}, "length", index=1)
        request.close_stream()

    with Stub(act) as stub:
        assert ask(judge(stub, params={"n": 2})).vote == "B"


@either_way
@pytest.mark.parametrize(
    "window, requests",
    [(512, 1), (2048, 1), (1026, 2), (1500, 2)],
)
def test_a_prompt_whose_start_was_dropped_gives_no_vote(window, requests, stream):
    with Stub(acts.forgets("A", window)) as stub:
        agent = judge(stub, stream=stream)
        vote = ask(agent, LONG)
        assert (vote.cause, len(stub.requests)) == ("refused", requests)
        assert vote.tokens == stub.tokens() and f"{window:,} tokens" in vote.detail
        assert not vote.reply  # or a journal would read a vote in it later
        assert ask(agent).vote == "A"


@pytest.mark.parametrize("name, window", [("", 2048), ("fp_ollama", 2000)])
def test_a_prompt_just_over_the_window_gives_no_vote(name, window):
    with Stub(acts.forgets("A", window), name=name) as stub:
        assert ask(judge(stub), LONG[:7500]).cause == "refused"


@pytest.mark.parametrize("count, cause", [(190, "invalid"), (2960, None)])
def test_a_restatement_for_which_ollama_dropped_the_question_is_no_vote(count, cause):
    script = says(MUSING, usage=(2880, 12)), votes("A", usage=(count, 12))
    with Stub(*script, name="fp_ollama") as stub:
        assert ask(judge(stub), LONG).cause == cause


@pytest.mark.parametrize(
    "question, usage",
    [
        (LONG, COUNTED),
        (LONG, None),
        (LONG, (0, 0)),
        (LONG, (12, 9)),
        (
            LONG,
            {"prompt_tokens": 512, "prompt_tokens_details": {"cached_tokens": 2400}},
        ),
        ("=" * 30_000 + " " * 30_000, (700, 9)),
        ("достопримечательности " * 500, (900, 9)),
        ("中华人民共和国" * 400, (1600, 9)),
    ],
    ids=["usual", "none", "zero", "placeholder", "cache", "rules", "words", "chinese"],
)
def test_an_unusual_count_of_a_whole_prompt_is_a_vote(question, usage):
    with Stub(votes("A", usage=usage)) as stub:
        assert (ask(judge(stub), question).vote, len(stub.requests)) == ("A", 1)


@pytest.mark.parametrize("second", [votes("B", usage=(6, 9)), acts.too_long])
def test_a_suspect_count_is_cleared_by_a_longer_prompt(second):
    with Stub(votes("A", usage=(300, 9)), second) as stub:
        vote = ask(judge(stub), LONG)
    assert (vote.vote, vote.tokens, len(stub.requests)) == ("A", stub.tokens(), 2)


def test_an_unreadable_reply_is_restated_once():
    with Stub(says(MUSING), votes("B")) as stub:
        vote = ask(judge(stub))
    assert (vote.vote, vote.reason) == ("B", MUSING)
    assert vote.usage == Usage(14, 8, calls=2)
    first, second = (body["messages"] for _, body in stub.requests)
    assert second[:3] == [*first, {"role": "assistant", "content": MUSING}]


@pytest.mark.parametrize(
    "act, cause, down, calls",
    [
        (says("Still hard."), "invalid", False, 2),
        (says(ballot("A"), "length"), "invalid", False, 2),
        (acts.too_long, "invalid", False, 1),
        (acts.unavailable, "error", False, 1),
        (acts.no_credit, "error", True, 1),
        (acts.stalls, "timeout", False, 1),
    ],
)
def test_a_restatement_that_fails_loses_nothing(act, cause, down, calls):
    reply = "Hard to say. " * 200
    with Stub(says(reply), act) as stub:
        vote = ask(judge(stub, timeout=1 if cause == "timeout" else 60))
    assert (vote.cause, vote.down, vote.reply) == (cause, down, reply)
    assert vote.usage == Usage(7 * calls, 4 * calls, calls=calls)


def test_a_reply_whose_restatement_failed_is_not_bought_again(tmp_path):
    with Stub(says(MUSING), acts.no_credit, votes("B")) as stub:
        with Coordinator([judge(stub)], max_rounds=1, journal=tmp_path / "j") as panel:
            first, second = (panel.decide(["A", "B"], "?", "v") for _ in range(2))
    assert (first["provisional"], second["winner"]) == (True, "B")
    assert len(stub.requests) == 3 and stub.requests[2][1] == stub.requests[1][1]
