"""Generated data: sums to check, and simulated judges who check them. No model is asked.

Run this file to write questions.csv, truth_train.csv and truth_test.csv.
"""

import random
from functools import partial
from pathlib import Path


def truth(question):
    """Return "yes" if a sum such as "Is 2 + 2 = 5?" is right."""
    left, right, total = (int(word) for word in question.strip("?").split()[1::2])
    return "yes" if left + right == total else "no"


def judge(source, accuracy, question):
    """Be right this often. Judges with one source make the same mistakes."""
    is_right = random.Random(f"{source} {question}").random() < accuracy
    return "yes" if is_right == (truth(question) == "yes") else "no"


large = partial(judge, "large", 0.85)
medium = partial(judge, "medium", 0.8)
other = partial(judge, "other", 0.8)
small = partial(judge, "small", 0.6)


def generate():
    """Write 600 questions, and their truth in two halves."""
    rng, questions = random.Random(1), []
    for _ in range(600):
        left, right = rng.randrange(1000), rng.randrange(1000)
        questions.append(f"Is {left} + {right} = {left + right + rng.choice([0, 10])}?")
    answers = list(enumerate(map(truth, questions)))
    for name, header, rows in (
        ("questions", "id,question", enumerate(questions)),
        ("truth_train", "item,truth", answers[:300]),
        ("truth_test", "item,truth", answers[300:]),
    ):
        lines = [header, *(f"{number},{text}" for number, text in rows), ""]
        Path(f"{name}.csv").write_text("\n".join(lines), encoding="utf-8")


if __name__ == "__main__":
    generate()
