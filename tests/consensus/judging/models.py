"""A server with several models, each of which behaves as a test says."""

import csv
import json
from collections import Counter

from tests.kit import rows, write
from tests.stub import Stub, answers

BATCH = ("batch", "p.toml", "q.csv", "--out", "out.csv")
YES_OR_NO = 'options = ["yes", "no"]\n'
PRICE = "price = { input = 1000, output = 2000 }"


class Models(Stub):
    """``acts`` has each model's vote, or a function of the request that gives it or an act."""

    def __init__(self):
        super().__init__(answers(self._choose))
        self.acts = {}

    def _choose(self, request):
        act = self.acts.get(request.body["model"], "yes")
        return act(request) if callable(act) else act

    def seat(self, name, weight=1, more=""):
        """Return the ``[[agents]]`` table for one model."""
        return (
            f'[[agents]]\nid = "{name}"\nkind = "llm"\nmodel = "{name}"\n'
            f'base_url = "{self.url}"\nweight = {weight}\n{more}\n'
        )

    def panel(self, top=YES_OR_NO, more="", **weights):
        """Write p.toml. By default a weighs 3, and b and c weigh 2."""
        seats = (weights or {"a": 3, "b": 2, "c": 2}).items()
        write(p_toml=f"{top}\n" + "".join(self.seat(*seat, more) for seat in seats))

    def bought(self):
        """Count each model's answers since this was last called."""
        with self.lock:
            answered, self.answered = self.answered, []
        return dict(Counter(body["model"] for body, _ in answered))


def always(act):
    return lambda request: act


def asked(request):
    """Return the question alone."""
    return request.body["messages"][1]["content"].split("\n\nOptions")[0]


def questions(count):
    return "id,question\n" + "".join(f"{n:03},Q{n}\n" for n in range(count))


def column(name, path="out.csv"):
    return [row[name] for row in rows(path)]


def json_lines(path):
    with open(path, encoding="utf-8") as file:
        return list(map(json.loads, file))


def label(path, *truths):
    """Fill in a truth column, as a person would."""
    labelled = [row | {"truth": truth} for row, truth in zip(rows(path), truths)]
    with open(path, "w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, list(labelled[0]))
        table.writeheader()
        table.writerows(labelled)
