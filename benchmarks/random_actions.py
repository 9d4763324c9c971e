"""Random keys, pastes, clicks and resizes must cause no error: `python -m benchmarks.random_actions`."""

import argparse
import asyncio
import os
import sys
import tempfile
from contextlib import chdir, closing

from tests.support.model import ModelServer
from tests.support.random_user import endless_turns, wander


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--actions", type=int, default=50_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, chdir(home), closing(ModelServer(endless_turns())) as model:
        os.environ |= {
            "TRIPLESCOPE_HOME": home,
            "TRIPLESCOPE_EMBEDDINGS": "off",
            "TRIPLESCOPE_BASE_URL": model.url,
        }
        done, screens, errors = asyncio.run(wander(arguments.seed, arguments.actions))
    print(*dict.fromkeys(errors), sep="\n\n")
    print("Screens:", ", ".join(f"{name} {count:,}" for name, count in screens.most_common()))
    print("Actions:", ", ".join(f"{kind} {count:,}" for kind, count in done.most_common()))
    print(f"{len(errors)} errors in {done.total():,} actions (target 0)")
    return bool(errors)


if __name__ == "__main__":
    sys.exit(main())
