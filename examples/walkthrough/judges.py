"""Generated data: sums to check, and simulated judges who check them. No model is asked.

Run this file to write questions.csv, costs.csv, truth_train.csv and truth_test.csv.
"""

import random
from functools import partial
from pathlib import Path

COSTS = {"large": 10, "medium": 1, "other": 1} | {
    f"small-{n}": 0.2 for n in range(1, 5)
}


def truth(question):
    """Return "yes" if a sum such as "Is 2 + 2 = 5?" is right."""
    left, right, total = (int(word) for word in question.strip("?").split()[1::2])
    return "yes" if left + right == total else "no"


def judge(source, error_rate, question):
    """Err this often, mostly on hard sums. Judges with one source make the same mistakes."""
    difficulty = 2 * random.Random(question).random()
    is_right = random.Random(f"{source} {question}").random() > error_rate * difficulty
    return "yes" if is_right == (truth(question) == "yes") else "no"


large = partial(judge, "large", 0.07)
medium = partial(judge, "medium", 0.13)
other = partial(judge, "other", 0.13)
small = partial(judge, "small", 0.25)


def generate(folder):
    """Write 2,000 questions, their truth in two halves, and the judges' costs."""
    rng, questions = random.Random(1), []
    for _ in range(2000):
        left, right = rng.randrange(1000), rng.randrange(1000)
        questions.append(f"Is {left} + {right} = {left + right + rng.choice([0, 10])}?")
    answers = list(enumerate(map(truth, questions)))
    for name, header, rows in (
        ("questions", "id,question", enumerate(questions)),
        ("costs", "voter,cost", COSTS.items()),
        ("truth_train", "item,truth", answers[:1000]),
        ("truth_test", "item,truth", answers[1000:]),
    ):
        lines = [header, *(f"{key},{value}" for key, value in rows), ""]
        (folder / f"{name}.csv").write_text("\n".join(lines), encoding="utf-8")


if __name__ == "__main__":
    generate(Path())
