"""``python -m consensus`` is the ``consensus`` command."""

from consensus.cli import main

main()
