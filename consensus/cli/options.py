"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Panel = Annotated[Path, Argument(metavar="PANEL.toml", help="A panel file.")]
Votes = Annotated[Path, Argument(metavar="VOTES.csv", help="item,voter,vote")]
Weights = Annotated[Path | None, Option(help="A weight file from calibrate.")]
Report = Annotated[Path | None, Option(help="Write an HTML page here.")]
AsJson = Annotated[bool, Option("--json", help="Print only the result, as JSON.")]
