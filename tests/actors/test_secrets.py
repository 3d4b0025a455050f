"""Secrets leave an error's text, and the rest stays readable."""

import pytest

from actors.secrets import redact

REDACTED = {
    "404 for url 'https://h/v1?key=abc&x=1'": "404 for url 'https://h/v1?***'",
    "GET https://h/v1?abc failed": "GET https://h/v1?*** failed",
    "with url: /v1/m?k=abc (Caused by": "with url: /v1/m?*** (Caused by",
    "at https://me:p/w@h/v1.": "at https://***@h/v1.",
    "at postgres://me:p@s/s@h:5432/db": "at postgres://***@h:5432/db",
    "at postgres://me:my pass@h/db": "at postgres://***@h/db",
    "at 'amqp://me:it's@h/'": "at 'amqp://***@h/'",
    "at https://me:p?w@h/v1": "at https://***",
    "at https://me:pw@h/?to=a@b&k=abc": "at https://***",
    "at https://h/?to=a@b&k=abc": "at https://h/?***",
    "at nats://sesame@h:4222": "at nats://***@h:4222",
    r'{"url":"https:\/\/me:pw@h","to":"a@b"}': r'{"url":"https:\/\/***@h","to":"a@b"}',
    "dial me:p/w@tcp(h)": "dial ***@tcp(h)",
    "host=h password=a,b&c user=me": "host=h password=*** user=me",
    "PGPASSWORD=abc psql": "PGPASSWORD=*** psql",
    "Client(api_key='a b', n=1)": "Client(api_key='***', n=1)",
    "{'x-api-key': 'abc', 'n': 1}": "{'x-api-key': '***', 'n': 1}",
    r'{"accessToken":"a\"b","n":1}': '{"accessToken":"***","n":1}',
    r'"{\"client_secret\": \"abc\"}"': r'"{\"client_secret\": \"***\"}"',
    "{'subscriptionKey': ['a', 'b']}": "{'subscriptionKey': [***]}",
    "[(b'x-api-key', b'abc')]": "[(b'x-api-key', b'***')]",
    "auth=('me', 'pw')": "auth=(***)",
    "['tool', '--api-key', 'abc']": "['tool', '--api-key', '***']",
    "tool --password abc -v": "tool --password *** -v",
    "X-Api-Key: abc\nHost: h": "X-Api-Key: ***\nHost: h",
    "Authorization: Token a b\nHost: h": "Authorization: ***\nHost: h",
    "Cookie: a=1; b=2": "Cookie: ***",
    "bad token: a1b2c3": "bad token: ***",
    "bad API key: abc": "bad API key: ***",
    "{'password': 'cut off": "{'password': '***",
    "sent Basic bWU6cHc= twice": "sent Basic *** twice",
    "sent bearer abcdefghijk.": "sent bearer ***.",
    "Incorrect API key provided: sk-abc***wxyz1": "Incorrect API key provided: ***",
    "got eyJhbGciOiJIUzI1NiJ9.e30.c2ln": "got ***",
}


@pytest.mark.parametrize("text, expected", REDACTED.items())
def test_a_secret_is_blanked(text, expected):
    assert redact(text) == expected
    assert redact(expected) == expected


@pytest.mark.parametrize(
    "text",
    [
        "KeyError: 'label'",
        "missing key: 'label'",
        "unexpected token: <",
        "max_tokens=100, 'prompt_tokens': 7, monkey=3, bypass=1",
        "Basic authentication failed. Bearer token is missing",
        "Invalid credentials: user not found",
        "cannot reach http://127.0.0.1:8000/v1, so write to help@example.com",
        "see https://example.com/@team/page#top",
        "What is 2 + 2? x=4",
        "columns ['id', 'token', 'label']",
        'File "judge.py", line 3, in vote',
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


def test_the_environments_secrets_go_however_they_are_spelled(monkeypatch):
    monkeypatch.setenv("A_KEY", "open/sesame")
    monkeypatch.setenv("DB_PASS", "open/sesame\\2")
    monkeypatch.setenv("LOCAL_API_KEY", "none")
    text = r"open/sesame\2 'open/sesame\\2' open%2Fsesame none"
    assert redact(text) == "*** '***' *** none"


@pytest.mark.parametrize(
    "unit",
    [
        "a",
        " ",
        "a://",
        "a:",
        "?a",
        "key",
        "key='",
        "key:\\",
        "--",
        "('",
        "'a:b",
        "basic .",
    ],
)
def test_a_long_hostile_text_is_got_through(unit):
    # A quadratic pattern would take many minutes over this.
    assert redact(unit * 100_000 + "\npassword=abc").endswith("\npassword=***")
