"""Three model graders in inspect_ai, run by a Python that has it: URL ROWS OUT AT_ONCE"""

import csv
import sys
from pathlib import Path

# pylint: disable=import-error
import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import GenerateConfig, ModelOutput, get_model
from inspect_ai.scorer import model_graded_qa
from inspect_ai.solver import solver


@solver
def as_given():
    """Call no model: the rows already hold what is to be judged."""

    async def solve(state, _generate):
        state.output = ModelOutput.from_content("given", "See the question.")
        return state

    return solve


def main(url, rows, out, at_once):
    """Grade each row by majority, and write the winners."""
    config = GenerateConfig(max_connections=3 * int(at_once))
    graders = [
        get_model(
            f"openai-api/stub/{name}", base_url=url, api_key="none", config=config
        )
        for name in "abc"
    ]
    with open(rows, encoding="utf-8") as file:
        samples = [
            Sample(row["question"], target="yes") for row in csv.DictReader(file)
        ]
    (log,) = inspect_ai.eval(
        inspect_ai.Task(
            samples, solver=as_given(), scorer=model_graded_qa(model=graders)
        ),
        model=graders[0],
        max_samples=int(at_once),
        log_dir=str(Path(out).parent),
        # All that it does beside the job and its log is off.
        display="none",
        log_realtime=False,
        ctl_server=False,
    )
    grades = [sample.scores["model_graded_qa"].value for sample in log.samples]
    winners = [{"C": "yes", "I": "no"}[grade] for grade in grades]
    Path(out).write_text("\n".join(["winner", *winners]), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
