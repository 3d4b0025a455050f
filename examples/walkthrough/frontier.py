"""Draw accuracy against cost for seven simulated judges. It needs no network.

Everything is written to the folder walkthrough-output; the picture is frontier.svg.
"""

import subprocess
import sys
from pathlib import Path

from judges import generate  # pylint: disable=import-error  # it is beside this file

PANEL = Path(__file__).resolve().with_name("record.toml")
FOLDER = Path("walkthrough-output")


def consensus(*arguments):
    """Run a command in the folder."""
    print("\n$ consensus", *arguments, flush=True)
    command = [sys.executable, "-m", "consensus", *arguments]
    subprocess.run(command, cwd=FOLDER, check=True)


def main():
    """Generate the questions, record every judge's votes, and learn a plan from them."""
    FOLDER.mkdir(exist_ok=True)
    generate(FOLDER)
    votes = "generated_votes.csv"
    consensus("batch", PANEL, "questions.csv", "--out", "first.csv", "--votes", votes)
    inputs = "--truth", "truth_train.csv", "--costs", "costs.csv"
    outputs = "--out", "weights.json", "--report", "frontier.svg"
    consensus("calibrate", votes, *inputs, *outputs)
    print(f"\nThe data is generated. The picture is {FOLDER / 'frontier.svg'}.")


if __name__ == "__main__":
    main()
