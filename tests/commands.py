"""Running a command as the tests of the auditing commands do."""

import json

from click.testing import CliRunner

from linkmeans.cli import main


def invoke(*arguments, code=0):
    outcome = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert outcome.exit_code == code, outcome.output
    return json.loads(outcome.stdout) if "--json" in arguments else outcome.output
