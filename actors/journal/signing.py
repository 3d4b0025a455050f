"""The signatures under which a journal files a panel's answers."""

from collections.abc import Mapping

from actors.agents.base import Agent
from actors.journal.file import JournalFile
from actors.signatures import signature_of, signatures_of
from actors.signatures.watch import Watch


class Signing:
    """Has each agent's signature in ``by_id``.

    A remote agent's is asked for once. After that, its VOTEs say when it has changed.
    """

    def __init__(self, file: JournalFile, agents: Mapping[str, Agent]) -> None:
        self.file, self.agents = file, agents
        self._served: dict[str, str] = {}
        last = dict(file.execute("SELECT agent_id, signature FROM served"))
        for name, agent in agents.items():
            if agent.served_signature and not agent.signature:
                self._served[name] = signature_of(agent, last.get(name, ""))
                if self._served[name] != last.get(name):
                    self._store_served(name)
        self._sign()

    def refresh(self) -> None:
        """Sign again if an agent has been edited. Votes under way keep their ``by_id``."""
        if self._watch.has_changed():
            self._sign()

    def note_served(self, agent_id: str, signature: str) -> None:
        """Take note of who a remote agent now is."""
        self._served[agent_id] = self.by_id[agent_id] = signature
        self._store_served(agent_id)

    def _sign(self) -> None:
        agents, watch = self.agents.values(), Watch()
        watch.values(lambda: [self.agents[name].signature for name in self._served])
        here = (a for a in agents if a.signature or a.agent_id not in self._served)
        self.by_id, self._watch = self._served | signatures_of(here, watch), watch
        watch.start()

    def _store_served(self, agent_id: str) -> None:
        signature = self._served[agent_id]
        self.file.execute("REPLACE INTO served VALUES (?, ?)", agent_id, signature)
