"""A long soak: jobs of every kind, through kills of each process, outages and a full disk.

It stops at the first job that is lost, ends twice or gives other models, and at anything left over.
"""

import argparse
import tempfile
import time
from pathlib import Path

from tests import backends
from tests.soak import soak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=20, help="How often each fault strikes.")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--sqlite", action="store_true", help="One machine, and not a cluster.")
    given, started = parser.parse_args(), time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        folder, plan = Path(scratch), {"seed": given.seed, "rounds": given.rounds}
        if given.sqlite:
            tally = soak(folder, **plan)
        else:
            secrets = backends.make_secrets(folder / "secrets")
            with backends.postgres() as postgres, backends.seaweed(secrets) as s3:
                tally = soak(folder, postgres=postgres, s3=s3, **plan)
    for what, count in sorted(tally.items()):
        print(f"{count:5} {what}")
    print(f"Nothing lost, changed or left over in {time.monotonic() - started:.0f} s.")


if __name__ == "__main__":
    main()
