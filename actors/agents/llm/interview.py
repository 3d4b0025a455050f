"""Getting one vote out of a model. Only a whole reply to a whole prompt is a vote."""

import uuid
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from actors.agents.base import Ballot
from actors.agents.function import ballot_from
from actors.agents.llm.completion import Completion
from actors.agents.llm.diagnosis import Fault, Trouble
from actors.agents.llm.prompts import Brief, Messages, lengthen, restate, text_of
from actors.agents.llm.retries import Sender, token_limit
from actors.agents.llm.truncation import (
    is_cut,
    is_too_few,
    lost_the_question,
    may_be_cut,
)
from actors.failures import NoVote, Outage
from actors.pacing import estimate_tokens
from protocol.messages import Call, Cause
from protocol.replies.reader import read_reason

_CAUSES: dict[Trouble, Cause] = {
    Trouble.QUESTION: "refused",
    Trouble.PASSING: "error",
    Trouble.LATE: "timeout",
}
_SMALL_CONTEXT = 2000  # tokens
_UNEXPLAINED = (
    Trouble.UNCLEAR,
    Trouble.DENIED,
    Trouble.SCHEMA,
    Trouble.FORMAT,
    Trouble.STREAM,
)


class Interview:
    """The requests behind one vote. ``fields`` are the model's name and the user's params."""

    def __init__(
        self,
        sender: Sender,
        brief: Brief,
        fields: Mapping[str, Any],
        call: Call,
        stream: bool,
    ) -> None:
        self._sender, self._server = sender, sender.server
        self._brief, self._fields, self._call = brief, fields, call
        self._shape = call.ballot, call.options, call.scale
        self._form = self._server.habits.first_form(self._shape, stream)

    async def ballot(self, messages: Messages) -> Ballot:
        """Return the model's ballot, or raise ``NoVote``. Both tell all that was spent."""
        try:
            if self._call.unread:
                reply = Completion(self._call.unread)
            else:
                reply = await self._whole_reply(messages)
            try:
                return ballot_from(reply.text, self._call, self._sender.usage)
            except NoVote:
                if ballot := await self._restated(messages, reply):
                    return ballot
                raise
        except NoVote as failure:
            failure.usage = self._sender.usage
            raise

    async def _restated(self, asked: Messages, first: Completion) -> Ballot | None:
        try:
            again = await self._whole_reply(restate(asked, first.text, self._call))
            ballot = ballot_from(again.text, self._call, self._sender.usage)
        except NoVote as failure:
            if failure.cause in ("invalid", "refused"):
                return None
            # An outage must not decide that this agent has no vote, so its cause stands.
            failure.reply = first.text
            raise
        if lost_the_question(first, again):
            return None
        return replace(ballot, reason=read_reason(first.text) or ballot.reason)

    async def _whole_reply(self, messages: Messages) -> Completion:
        reply = await self._complete(messages)
        if reply.is_refusal:
            why = self._server.scrub(reply.refusal or reply.finish)
            raise NoVote("refused", f"the model refused: {why}")
        if not reply.is_whole:
            why = reply.finish or "no end"
            raise NoVote("invalid", f"the reply was cut off ({why})")
        if await self._was_cut(messages, reply):
            detail = (
                f"{self._server.host} read only {reply.prompt_tokens:,} tokens "
                "of the prompt; give the model a longer context"
            )
            if is_too_few(reply.prompt_tokens, self._brief.instructions):
                raise Outage(detail)
            raise NoVote("refused", detail)
        if not reply.text.strip():
            raise NoVote("invalid", "the reply was empty")
        return reply._replace(text=self._server.scrub(reply.text, text_of(messages)))

    async def _was_cut(self, messages: Messages, completion: Completion) -> bool:
        prompt = text_of(messages)
        if not may_be_cut(prompt, completion):
            return False
        if is_cut(prompt, completion):
            return True
        longer = await self._send(lengthen(messages), self._call)
        if isinstance(longer, Completion):
            return longer.prompt_tokens == completion.prompt_tokens
        if longer.trouble is Trouble.QUESTION:
            return False  # a server that refuses long prompts does not cut them
        raise self._failure(longer)

    async def _complete(self, messages: Messages) -> Completion:
        """Ask in the firmest form that the server takes."""
        habits = self._server.habits
        troubles: list[Trouble] = []
        while isinstance(outcome := await self._send(messages, self._call), Fault):
            troubles.append(outcome.trouble)
            form = habits.next_form(self._shape, self._form, troubles)
            if form is None:
                raise self._failure(await self._blame(outcome))
            self._form = form
        habits.learn(self._shape, self._form, troubles)
        return outcome

    async def _blame(self, fault: Fault) -> Fault:
        """Find whether a rejection is the question's fault, by asking a harmless one."""
        doubted = fault.trouble is Trouble.QUESTION and self._settings_are_bulky()
        if not doubted and fault.trouble not in _UNEXPLAINED:
            return fault
        # Unique, so that no cache answers for a server that is down.
        question = f"This is test {uuid.uuid4().hex[:8]}. Vote yes."
        test = Call("", ("yes", "no"), question)
        outcome = await self._send(self._brief.messages(test, ""), test)
        if isinstance(outcome, Completion):
            return fault._replace(trouble=Trouble.QUESTION)
        if outcome.trouble is Trouble.QUESTION:
            return outcome._replace(trouble=Trouble.DOWN)
        return outcome

    def _settings_are_bulky(self) -> bool:
        """Say whether the instructions and ``max_tokens`` might leave no question room."""
        fixed = estimate_tokens(self._brief.instructions) + token_limit(self._fields)
        return fixed > max(_SMALL_CONTEXT, estimate_tokens(self._call.question))

    async def _send(self, messages: Messages, call: Call) -> Completion | Fault:
        form = self._form.fields(self._brief.schema(call))
        return await self._sender.send({**form, **self._fields, "messages": messages})

    def _failure(self, fault: Fault) -> NoVote:
        detail = self._server.scrub(fault.detail)
        cause = _CAUSES.get(fault.trouble)
        return NoVote(cause, detail) if cause else Outage(detail)
