"""`foldlink serve`, with a metric of the time spent inside the search programs themselves."""

import sys

from prometheus_client import Summary

from foldlink.cli.main import main
from foldlink_msa.backends import profiles, programs

BARE = Summary("bare_seconds", "In HMMER's reader, builder and search, MMseqs2 or HHblits.")


if __name__ == "__main__":
    for name in ("read_targets", "build_profile", "score"):
        setattr(profiles, name, BARE.time()(getattr(profiles, name)))
    programs.run = BARE.time()(programs.run)
    main(["serve", *sys.argv[1:]])
