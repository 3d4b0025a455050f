"""Recorded votes and their truth, as other tools and our own batch write them."""

import json
import math

import pandas as pd
import polars as pl
import pytest

from consensus.files.tables import create_table
from consensus.learning.arrays import BLANK
from consensus.learning.recording import read_recording
from tests.kit import ROOT

CASES = ROOT / "tests" / "cases" / "tables"
TRUTH = CASES / "truth.csv"
VOTERS = "ann,bob,cy,dee,eli"
FORMATS = ["csv", "tsv", "jsonl", "parquet", "xlsx"]
OURS = ["item", "voter", "vote", "cost", "signature", "options", "skipped"]


def cast(recording):
    votes = zip(recording.item, recording.voter, recording.label)
    return {
        (recording.items[item], recording.voters[voter]): recording.labels[label]
        for item, voter, label in votes
        if label != BLANK
    }


def truths(recording):
    pairs = zip(recording.items, recording.truth)
    return {item: recording.labels[at] for item, at in pairs if at != BLANK}


def clean():
    return read_recording(CASES / "clean_long.csv", TRUTH)


@pytest.fixture(name="file")
def _file(tmp_path):
    def file(content, name="votes.csv"):
        (tmp_path / name).write_text(content, "utf-8")
        return tmp_path / name

    return file


def ours(path, rows):
    with create_table(path, OURS) as writer:
        for row in rows:
            writer.write(dict(zip(OURS, row)))
    return path


@pytest.mark.parametrize(
    "name", ["crowdkit.csv", "long_row_id.csv", "missing_NaN.jsonl", "missing_r_NA.csv"]
)
def test_usual_exports_are_read_as_they_are(name):
    assert cast(read_recording(CASES / name, TRUTH)) == cast(clean())
    assert len(cast(clean())) == 89


@pytest.mark.parametrize(
    "name, option, value",
    [
        ("extra_gold.csv", "voters", VOTERS),
        ("extra_gold.csv", "columns", "truth=gold"),
        ("extra_text.csv", "voters", VOTERS.split(",")),
        ("mturk.csv", "columns", "item=HITId, voter=WorkerId,vote=Answer.label"),
    ],
)
def test_an_unclear_export_is_refused_with_the_option_that_settles_it(
    name, option, value
):
    with pytest.raises(ValueError, match=f"--{option}"):
        read_recording(CASES / name, TRUTH)
    assert cast(read_recording(CASES / name, TRUTH, **{option: value})) == cast(clean())


@pytest.mark.parametrize("name", ["answer_key", "Final label", "isTest", "num_votes"])
def test_a_column_named_as_data_about_the_item_is_no_voter(file, name):
    with pytest.raises(ValueError, match=f"'{name}' may not be a voter"):
        read_recording(file(f"item,ann,bob,{name}\n1,0,1,1\n2,1,1,0"))


@pytest.mark.parametrize("mark", ["None", "-", "?"])
def test_a_vote_that_looks_like_a_blank_is_named_unless_it_is_a_truth(file, mark):
    votes = file(f"item,ann,bob\n1,yes,{mark}\n2,Null,yes")
    blanks, named = read_recording(votes, {1: "yes"}).notes
    assert "1 'Null'" in blanks and named.startswith(f"{mark!r} counts as a vote")
    assert read_recording(votes, {1: mark}).notes == [blanks]


def test_label_studios_columns_are_not_voters():
    recording = read_recording(CASES / "labelstudio_one_each.csv", TRUTH)
    assert recording.voters == list("12345") and len(cast(recording)) == 39


def test_ratings_are_numbers():
    recording = read_recording(
        CASES / "harsh_votes.csv", CASES / "harsh_truth.csv", numeric=True
    )
    harsh = {i: x + 2 for (i, v), x in cast(recording).items() if v != "always_5"}
    assert harsh == truths(recording) and not recording.notes


@pytest.mark.parametrize(
    "cell, numeric, cause",
    [
        (lambda n: f"sentence {n}", False, "unlike the other"),
        (lambda n: ["news", "sport"][n % 2], False, "unlike the other"),
        (lambda n: 40 + n, True, "unlike the other"),
        (lambda n: n % 2, False, "same as the truth"),
    ],
)
def test_a_stray_column_is_known_by_its_cells_too(cell, numeric, cause):
    rows = [
        {"item": n, "a": n % 3 % 2, "b": n % 5 % 2, "x": cell(n)} for n in range(30)
    ]
    truth = {n: n % 2 for n in range(30)}
    with pytest.raises(
        ValueError, match=f"'x' may not be a voter: .*{cause}.*--voters"
    ):
        read_recording(rows, truth, numeric=numeric)
    assert read_recording(rows, truth, voters="a,b,x").voters == ["a", "b", "x"]


@pytest.mark.parametrize(
    "content, settings, cause",
    [
        (
            "task,worker,label,score\n1,a,x,2",
            {},
            "'label' or 'score' could be the vote",
        ),
        (
            "item,judge,label\n1,y,y\n2,n,y\n3,n,n",
            {},
            "holds votes, not names.*--voters",
        ),
        ("item,who,what\n1,a,x\n1,b,y", {}, "two different votes.*--columns"),
        ("item,voter\n1,a", {}, "no column named 'vote'.*--columns"),
        ("id,status,winner,support\n1,a,b,c", {}, "these are results"),
        ("item,ann,bob\n1,x,y", {"voters": "ann,bobb"}, "no column named 'bobb'"),
        ("item,voter,vote\n1,ann,x", {"voters": "anne"}, "did you mean ann"),
        ("item,a\n1,x", {"columns": "itme=a"}, "cannot use 'itme'"),
        ("item,a\n1,x", {"normalize": "exactly"}, "normalize must be"),
        ("item,a\n1,None", {"numeric": True}, "'None' is not a number.*--missing"),
    ],
)
def test_what_is_unclear_is_refused(file, content, settings, cause):
    with pytest.raises(ValueError, match=cause):
        read_recording(file(content), **settings)


def test_voters_picks_from_a_long_table():
    recording = read_recording(CASES / "crowdkit.csv", voters="bob, ann")
    expected = {k: v for k, v in cast(clean()).items() if k[1] in ("ann", "bob")}
    assert cast(recording) == expected and recording.voters == ["ann", "bob"]


@pytest.mark.parametrize("mark", ["NA", "NaN", "nan", "<NA>", "#N/A", "NULL", " null "])
def test_marks_are_blanks_and_are_counted(mark):
    votes = [(1, "a", "x"), (1, "b", mark), (2, "a", mark), (2, "b", None)]
    recording = read_recording(votes, {1: "x", 2: mark})
    assert (cast(recording), truths(recording)) == ({("1", "a"): "x"}, {"1": "x"})
    assert f"votes: 2 {mark.strip()!r}" in recording.notes[0]
    assert f"truth: 1 {mark.strip()!r}" in recording.notes[1]


@pytest.mark.parametrize("missing", [None, []])
def test_a_typed_nan_is_always_a_blank_and_is_counted(missing):
    votes = [(1, "a", "x"), (1, "b", math.nan), (2, "a", pd.NA)]
    recording = read_recording(votes, {1: "x", 2: math.nan}, missing=missing)
    assert (cast(recording), truths(recording)) == ({("1", "a"): "x"}, {"1": "x"})
    assert "votes: 2 'NaN'" in recording.notes[0]
    assert "truth: 1 'NaN'" in recording.notes[1]


def test_an_id_that_pandas_made_a_float_finds_its_truth():
    votes = [(item, "a", "x") for item in ("1.0", "2", "3", "3.0")]
    recording = read_recording(votes, {"1": "a", "2.0": "b", "3.0": "c"})
    assert truths(recording) == {"1.0": "a", "2": "b", "3.0": "c"}


def test_missing_replaces_the_marks():
    votes = [(1, "a", "NA"), (1, "b", -1)]
    recording = read_recording(votes, {1: "NA"}, missing=[-1])
    assert (cast(recording), truths(recording)) == ({("1", "a"): "na"}, {"1": "na"})


@pytest.mark.parametrize("kind", FORMATS)
def test_our_own_file_reads_back_with_all_that_it_carries(tmp_path, kind):
    rows = [
        ("1", "b", "NA", 0.25, "s2", ["NA", "EU", "=AS"], 0),
        ("1", "a", None, None, "s1", ["NA", "EU", "=AS"], 0),
        ("2", "a", "null", 1e-05, "s1", None, 1),
        ("3", "a", "NA", 0, "s1", ["yes", "no"], 0),
    ]
    path = ours(tmp_path / f"v.{kind}", rows)
    recording = read_recording(path, {1: "NA", 2: "null", 3: "NA"})
    assert cast(recording) == {("1", "b"): "na", ("2", "a"): "null"}
    assert truths(recording) == {"1": "na", "2": "null"}
    options = [[recording.spellings[at] for at in each] for each in recording.options]
    assert options == [["NA", "EU", "=AS"], [], ["yes", "no"]]
    assert recording.cost.tolist() == pytest.approx(
        [math.nan, 0.25, 1e-5, 0], nan_ok=True
    )
    assert recording.signatures == {"a": "s1", "b": "s2"}
    assert recording.skipped.tolist() == [False, True, False]


def test_a_lone_voter_may_share_its_name_with_a_label(tmp_path):
    path = ours(tmp_path / "v.csv", [("1", "yes", "yes")])
    assert cast(read_recording(path)) == {("1", "yes"): "yes"}


def test_a_voter_with_two_signatures_has_none(tmp_path):
    rows = [("1", "a", "x", 1, "old"), ("2", "a", "x", 1, "new")]
    recording = read_recording(ours(tmp_path / "v.csv", rows))
    assert not recording.signatures and "changed" in recording.notes[0]


def test_exact_keeps_versions_apart(tmp_path):
    rows = [
        ("1", name, v, 1, "s", ["3.1", "3.10"])
        for name, v in zip("ab", ["3.1", "3.10"])
    ]
    path = ours(tmp_path / "v.csv", rows)
    assert read_recording(path, normalize="exact").labels == ["3.1", "3.10"]
    with pytest.raises(ValueError, match="would count as one answer"):
        read_recording(path)


def test_a_label_is_spelt_as_most_votes_spell_it():
    votes = [
        (1, "a", "YES"),
        (1, "b", "Yes"),
        (1, "c", "Yes"),
        (2, "a", 10),
        (2, "b", 9),
    ]
    assert read_recording(votes, {1: "yes"}).spellings == ["9", "10", "Yes"]


def test_truths_from_a_review_file_are_marked(file):
    votes = [(n, "a", "x") for n in range(1, 5)]
    review = file(
        "id,status,review,truth,item\n2,forced,1,x,pen\n3,forced,1,y,ink\n4,forced,1,,cap",
        "review.csv",
    )
    recording = read_recording(votes, [review, {1: "x", 2: "X"}])
    assert truths(recording) == {"1": "x", "2": "x", "3": "y"}
    assert recording.reviewed.tolist() == [False, False, True, False]
    with pytest.raises(ValueError, match="line 3: item '3' has two different truths"):
        read_recording(votes, [{3: "x"}, review])


@pytest.mark.parametrize("label", ["truth", "gold"])
def test_labelled_results_are_a_fair_sample_known_by_their_id(file, label):
    results = file(
        f"id,status,tokens,review,item,{label}\n1,decided,9,0,pen,x", "r.csv"
    )
    recording = read_recording([(1, "a", "x")], results)
    assert truths(recording) == {"1": "x"} and not recording.reviewed.any()


@pytest.mark.parametrize(
    "header", ["task,true_label", "task,label", "task,0", "ID,Gold"]
)
def test_the_usual_headers_of_a_truth_file(file, header):
    assert truths(read_recording([(1, "a", "x")], file(f"{header}\n1,x"))) == {"1": "x"}


def test_dataframes_read_as_their_files_do():
    long, truth = pd.read_csv(CASES / "crowdkit.csv"), pd.read_csv(TRUTH)
    wide = long.pivot(index="task", columns="worker", values="label")
    series = truth.set_index("item")["truth"]
    for votes, known in [
        (long, truth),
        (long.set_index(["task", "worker"]), series),
        (wide, series.to_frame()),
        (wide.rename(index=str).rename_axis(None).convert_dtypes(), series),
        (pl.read_csv(CASES / "crowdkit.csv"), pl.read_csv(TRUTH)),
        (long.to_dict("records"), truth.to_dict("records")),
    ]:
        recording = read_recording(votes, known)
        assert cast(recording) == cast(clean())
        assert truths(recording).items() < truths(clean()).items()


def test_row_numbers_never_stand_in_for_an_item_column_of_another_name():
    truth = pd.DataFrame({"example": [2, 1], "truth": ["x", "y"]})
    with pytest.raises(ValueError, match="no column named 'item'.*--columns"):
        read_recording([(1, "a", "y"), (2, "a", "x")], truth)
    asked = read_recording(truth.assign(a="x"), truth, columns="item=index", voters="a")
    assert truths(asked) == {"0": "x", "1": "y"}


@pytest.mark.parametrize("typo", ["n", "noo"])
def test_a_misspelt_truth_is_named(typo):
    votes = [(1, "a", "yes"), (2, "a", "no")]
    (note,) = read_recording(votes, {1: "yes", 2: typo}).notes
    assert f"No vote is '{typo}'" in note and "mean 'no'" in note


def test_an_open_question_that_nobody_got_right_is_no_misspelling():
    votes = [(n, "a", n) for n in range(100)] + [(100, "a", "Lisbon")]
    (note,) = read_recording(votes, {1: 777, 2: "Oslo", 100: "Lisbn"}).notes
    assert "mean 'Lisbon'" in note


@pytest.mark.parametrize(
    "one, other, is_named",
    [
        ("gpt-4", "GPT4", True),
        ("José", "jose", True),
        ("alice", "alcie", True),
        ("ann", "anne", True),
        ("gpt-4.1", "gpt-41", False),
        ("worker1", "worker2", False),
        ("judge_a", "judge_b", False),
    ],
)
def test_a_voter_spelt_in_two_ways_is_named(one, other, is_named):
    notes = read_recording([(1, one, "x"), (2, other, "x")]).notes
    assert any("misspelling" in note for note in notes) == is_named


@pytest.mark.parametrize(
    "content, ratings",
    [
        ("item;a;b\n1;6,209;7,5", [6.209, 7.5]),
        ("item\ta\tb\n1\t6,209\t0,125", [6.209, 0.125]),
        ("item;a;b\n1;1.234,5;2", [1234.5, 2]),
        ('item,a,b\n1,"6,209","7,5"', [6.209, 7.5]),
        ('item,a,b\n1,"6,209",7.5', [6209, 7.5]),
        ("item;a;b\n1;6.209;7", [6.209, 7]),
    ],
)
def test_the_other_cells_say_what_a_comma_means(file, content, ratings):
    recording = read_recording(
        file(content), file("item;truth\n1;6,5", "t.csv"), numeric=True
    )
    assert list(cast(recording).values()) == ratings and truths(recording) == {"1": 6.5}


@pytest.mark.parametrize("cells", ["6,209;7", "6,209;7.5", "6.209;7,5"])
def test_a_comma_that_may_mean_either_is_refused(file, cells):
    with pytest.raises(ValueError, match="may mean 6.209 or 6209"):
        read_recording(file(f"item;a;b\n1;{cells}"), numeric=True)


def test_so_is_one_in_quotes_that_nothing_else_explains(file):
    with pytest.raises(ValueError, match="may mean 6.209 or 6209"):
        read_recording(file('item,a,b\n1,"6,209",7'), numeric=True)


def test_a_sparse_wide_file_has_only_the_votes_that_it_holds(file):
    lines = (json.dumps({"item": n, f"w{n}": n % 2}) for n in range(6000))
    recording = read_recording(file("\n".join(lines), "votes.jsonl"))
    assert len(recording.label) == len(recording.voters) == 6000


@pytest.mark.parametrize(
    "marks, labels, reviewed",
    [("110", "xy ", [True, True, False]), ("110", "xyx", None), ("111", "xy ", None)],
)
def test_results_labelled_only_where_marked_for_review_are_no_sample(
    file, marks, labels, reviewed
):
    lines = [f"{n},decided,9,{marks[n]},{labels[n]}" for n in range(3)]
    results = file("\n".join(["id,status,tokens,review,truth", *lines]), "r.csv")
    recording = read_recording([(n, "a", "x") for n in range(3)], results)
    assert recording.reviewed.tolist() == (reviewed or [False] * 3)


@pytest.mark.parametrize("zero", ["", "0", "0.00", "0,0", "0.00E+00", "FALSE"])
def test_a_zero_in_any_number_format_means_that_nobody_was_skipped(file, zero):
    votes = file(f"item;voter;vote;skipped\n1;a;x;{zero}\n2;a;x;10")
    assert read_recording(votes).skipped.tolist() == [False, True]
