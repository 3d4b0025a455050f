"""Noticing that a server dropped part of a prompt, as Ollama does without a word.

The only sign is the count of prompt tokens, and we lack the model's tokenizer. So a count
can only be suspect. The proof is that it stays the same when the prompt is made longer.
"""

import re

from actors.agents.llm.completion import Completion

_SMALLEST_WINDOW = 250  # a lower count is a placeholder, or leaves out a cache
_OLLAMA = "fp_ollama"
_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
# No tokenizer in use makes one token of two words, four digits or three ideographs.
_PIECE = re.compile(rf"[{_CJK}]{{1,2}}|\d{{1,3}}|[^\W\d_][^\s\d!-@\[-`{{-~{_CJK}]*")


def is_cut(prompt: str, completion: Completion) -> bool:
    """Say whether the count needs no proof: a window's size, and less than the words."""
    count = completion.prompt_tokens
    return count >= _SMALLEST_WINDOW and _is_window(count) and is_too_few(count, prompt)


def may_be_cut(prompt: str, completion: Completion) -> bool:
    """Say whether the count is odd enough to be worth one more request."""
    count = completion.prompt_tokens
    if count < _SMALLEST_WINDOW:
        return False
    # Ollama keeps a whole window or, in later versions, half of one and a few tokens.
    if completion.fingerprint == _OLLAMA:
        is_round = any((count + 1) % step < 7 for step in (250, 256))
    else:
        is_round = len(prompt) > 2 * count and (
            _is_window(count) or _is_window(count - 2)
        )
    return is_round or is_too_few(count, prompt)


def lost_the_question(first: Completion, again: Completion) -> bool:
    """Say whether Ollama made room for a second turn by dropping the first, whole."""
    growth = again.prompt_tokens - first.prompt_tokens
    return again.fingerprint == _OLLAMA and is_too_few(growth, first.text)


def _is_window(count: int) -> bool:
    return count.bit_count() == 1


def is_too_few(count: int, text: str) -> bool:
    """Say whether any tokenizer would make more than ``count`` tokens of the text."""
    return count < len(_PIECE.findall(text))
