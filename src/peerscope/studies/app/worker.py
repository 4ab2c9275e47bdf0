"""A process that keeps the user's function loaded. It reads and writes one JSON value a line."""

import asyncio
import inspect
import json
import os
import sys
import traceback

from pydantic_core import to_json

from peerscope.errors import InputError
from peerscope.models.functions import load_function


def serve(reference: str) -> None:
    # The app keeps the standard streams, so that its prints and reads cannot break the exchange.
    cases, results = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    try:
        function = load_function(reference).call
    except InputError as error:
        sys.exit(str(error))
    with asyncio.Runner() as runner:  # An async client is bound to the loop that first used it.
        for line in cases:
            try:
                output = function(json.loads(line))
                if inspect.iscoroutine(output):
                    output = runner.run(output)
                is_text = isinstance(output, str | None)
                result = [output or "" if is_text else to_json(output, fallback=str).decode(), None]
            except Exception:
                result = ["", traceback.format_exc()]
            print(json.dumps(result), file=results)


if __name__ == "__main__":
    serve(sys.argv[1])
