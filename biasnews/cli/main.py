"""The `biasnews` command."""

import importlib
import sys

from biasnews.cli.arguments import EXPERIMENT_COMMANDS, parser
from biasnews.cli.failures import known_cause
from biasnews.cli.process import collect_garbage_rarely, exit_without_teardown
from biasnews.errors import Interrupted
lazy from biasnews.cli.experiment import run_experiment


def program() -> None:
    collect_garbage_rarely()
    main()
    exit_without_teardown(0)


def main() -> None:
    arguments = sys.argv[1:]
    try:
        if arguments and arguments[0] in EXPERIMENT_COMMANDS:
            run_experiment(arguments[0], arguments[1:])
        else:
            options = parser().parse_args(arguments)
            module, function = options.handler.split(".")
            getattr(importlib.import_module(f"biasnews.cli.{module}"), function)(options)
    except (Interrupted, KeyboardInterrupt) as stop:
        print("interrupted" + ("; the same command carries on" if stop.args else ""), file=sys.stderr)
        sys.exit(getattr(stop, "exit_code", 130))
    except Exception as error:
        if (cause := known_cause(error)) is None:
            raise
        sys.exit(f"error: {cause}")
