"""The rules of a vote, as files spell them."""

from dataclasses import fields
from fractions import Fraction

import pytest

from consensus import Rules
from protocol.equality import exact_answer
from protocol.rules_table import RULE_KEYS, RulesTable
from protocol.schema import validate


def rules_of(**table):
    return Rules(**validate(RulesTable, table).settings())


def test_a_file_takes_every_setting_and_has_no_defaults_of_its_own():
    assert {field.name for field in fields(Rules)} - RULE_KEYS == {"calibration"}
    assert list(validate(RulesTable, {}).settings()) == ["aggregator"]
    rules = rules_of(normalize="exact", collect="likely", threshold="2/3")
    assert (rules.normalize, rules.collect) == (exact_answer, "likely")
    assert rules.threshold == Fraction(2, 3)
    rules = rules_of(aggregator="median", tolerance=0.5, scale=[1, 10])
    assert (rules.aggregator.tolerance, rules.scale) == (0.5, (1, 10))


@pytest.mark.parametrize(
    "table, message",
    [
        ({"treshold": 0.6}, "treshold: unknown key; did you mean threshold?"),
        ({"aggregator": "Bordas"}, "aggregator: unknown; did you mean borda?"),
        ({"threshold": "a pasted key"}, "threshold must be a number"),
        ({"quorum": "1/0"}, "quorum must be a number"),
        ({"force": "no"}, "force must be True or False"),
        ({"max_rounds": 1001}, "max_rounds: the limit is 1,000"),
        ({"tolerance": 1}, 'tolerance: needs aggregator = "average" or "median"'),
    ],
)
def test_a_mistake_gets_one_line_that_repeats_no_value(table, message):
    with pytest.raises(ValueError) as raised:
        rules_of(**table)
    assert str(raised.value) == message
