"""`python -m fsdist` is the `fsdist` command."""

from fsdist.cli import main

main()
