"""Build the images, and test them where they can reach nothing else. It needs root."""

import argparse
import sys

from foldlink.runtime.kernels import LEVELS
from tests.containers import images


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="The rest goes to pytest.")
    parser.add_argument(
        "--brief", action="store_true", help="leave out the large images, and the higher levels"
    )
    parser.add_argument("--built", action="store_true", help="use the images that are there")
    given, rest = parser.parse_known_args()
    if not given.built:
        images.use_store(images.STORE / "building")
        if given.brief:
            images.build(images.SERVERS, levels=next(iter(LEVELS)))
        else:
            images.build(images.SERVERS + images.LARGE)
        for name, size in sorted(images.sizes().items()):
            print(f"{size:>10}  {name}", flush=True)
    pytest = [sys.executable, "-m", "pytest", "tests/containers", *rest]
    pytest += ["-m", "not every_image"] * given.brief
    sys.exit(images.run_apart(pytest))


if __name__ == "__main__":
    main()
