"""``python -m consensus`` is the ``consensus`` command."""

from consensus.cli.app import main

main()
