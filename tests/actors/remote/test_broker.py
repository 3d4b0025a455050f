"""What a broker may do: throw out, deny, limit, and ask for credentials."""

from actors.agents.function import FunctionAgent
from consensus import Ballot
from protocol.messages import Usage
from tests.actors.remote.site import ask, far, operator_and_credentials, users
from tests.kit import Scripted, eventually


def test_both_ends_come_back_after_the_broker_throws_them_out(bare):
    bare.start_broker(users(me={}))
    bare.host(far("B"), login="me:pw")
    remote = bare.remote(login="me:pw")
    assert ask(remote).vote == "B"
    bare.reconfigure(users(another={}))  # it sends -ERR 'Authorization Violation'
    eventually(lambda: "Authorization Violation" in ask(remote, seconds=3).detail)
    bare.reconfigure(users(me={}))
    eventually(lambda: ask(remote, seconds=3).vote == "B")


def test_a_host_comes_back_after_an_error_on_which_the_client_gives_up(site):
    def restart(config=""):
        site.broker.kill()
        site.broker.wait()
        site.start_broker(config)

    site.host(far("B"))
    restart("max_subscriptions: 1")
    # It sends -ERR and leaves the connection open.
    errors = (line for line in site.broker.stderr if b"subscriptions exceeded" in line)
    assert next(errors)
    restart()
    eventually(lambda: ask(site.remote(), seconds=3).vote == "B")


def test_a_denied_subject_is_reported_as_itself(bare):
    mute, deaf = {"publish": {"deny": ["consensus.agent.Far"]}}, {
        "subscribe": {"deny": [">"]}
    }
    bare.start_broker(users(host={}, mute=mute, deaf=deaf))
    bare.host(Scripted("Far", 1, "B"), far("B"), login="host:pw")
    for login, action in [("mute:pw", "publish"), ("deaf:pw", "subscription")] * 2:
        vote = ask(bare.remote("Far", login))
        assert vote.down and f"permissions violation for {action}" in vote.detail
    assert ask(bare.remote("far", "mute:pw")).vote == "B"
    host = bare.command("p.toml", "deaf:pw")
    assert host.wait(20) == 2 and "permissions violation" in host.greeting


def test_a_host_that_may_send_one_reply_and_no_heartbeat_still_votes(bare):
    bare.start_broker(users(me={}, host={"allow_responses": True}))
    bare.host(far("B", delay=0.05), login="host:pw")
    assert [ask(bare.remote(login="me:pw")).vote for _ in range(3)] == ["B"] * 3
    assert [line[:20] for line in bare.reports[1:]] == ["A heartbeat was lost"]


def test_an_oversized_message_is_refused_for_that_question_alone(bare):
    bare.start_broker("max_payload: 2048")
    bare.host(FunctionAgent("far", 1, lambda q: Ballot("B", q * 3, usage=Usage(7))))
    remote = bare.remote()
    call, reply = ask(remote, "?" * 3000), ask(remote, "?" * 1000)
    assert (call.cause, reply.cause, reply.tokens) == ("refused", "refused", 7)
    assert "call is too large" in call.detail and "reply is too large" in reply.detail
    assert ask(remote, "?").vote == "B"


def test_a_credentials_file_logs_both_ends_in(bare, monkeypatch):
    config, credentials = operator_and_credentials()
    bare.start_broker(config)
    (path := bare.folder / "me.creds").write_text(credentials, newline="\r\n")
    monkeypatch.setenv("NATS_CREDS", str(path))
    assert bare.command("p.toml").greeting.startswith("Serving far")
    assert ask(bare.remote()).vote == "B"


def test_a_wrong_credentials_file_is_named_and_may_be_mended(bare, monkeypatch):
    config, credentials = operator_and_credentials()
    bare.start_broker(config)
    (path := bare.folder / "me.creds").write_text("not a credentials file")
    monkeypatch.setenv("NATS_CREDS", str(path))
    vote = ask(remote := bare.remote())
    assert vote.down and "me.creds, which has no" in vote.detail
    path.write_text(credentials)
    assert "nobody serves" in ask(remote).detail
