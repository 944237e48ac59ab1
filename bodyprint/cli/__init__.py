"""The `bodyprint` command. Commands import what they need as they run, which keeps `--help` quick."""

import io
import os
import signal
import sys
import traceback
from typing import Annotated

import typer

from bodyprint import __version__
from bodyprint.cli import (
    doctor,
    evaluation,
    inspection,
    login,
    network,
    office,
    people,
    pipeline,
    recording,
    transfer,
)
from bodyprint.cli.output import complain, tell
from bodyprint.cli.startup import skip_open3d_plotting
from bodyprint.errors import FAILURES, NOT_VERIFIED, UNAVAILABLE, NotVerified, exit_status
from bodyprint.processes.runtime import collect_seldom, use_one_thread

app = typer.Typer(
    help="Recognise people by their 3D body shape, from a depth camera alone. Start with `bodyprint demo`.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (
    *pipeline.COMMANDS,
    people.enroll,
    people.identify,
    people.verify,
    recording.record,
    *inspection.COMMANDS,
    evaluation.evaluate,
    doctor.doctor,
    pipeline.capture,
    pipeline.fitter,
    pipeline.matcher,
    *network.COMMANDS,
):
    app.command()(command)

gallery = typer.Typer(
    help="List, remove, export or import enrolled people, or adapt to them.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
gallery.command("list")(people.list_people)
gallery.command("remove")(people.remove)
gallery.command("train")(people.train)
gallery.command("export")(transfer.export)
gallery.command("import")(transfer.import_)
app.add_typer(gallery, name="gallery")
app.add_typer(login.app, name="login")
app.add_typer(office.app, name="office")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"bodyprint {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    use_one_thread()
    collect_seldom()
    skip_open3d_plotting()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a service manager's stop is a Ctrl-C
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(prog_name="bodyprint")
    except NotVerified:
        sys.exit(NOT_VERIFIED)
    except SystemExit as end:  # typer's own status for a declined question or a closed pipe is also 1
        sys.exit(UNAVAILABLE if end.code == NOT_VERIFIED else end.code)
    except FAILURES as error:
        complain(error)
        sys.exit(exit_status(error))
    except OSError as error:  # such as a full disk under stdout or the compiler's cache
        complain(error)
        sys.stdout = None  # or what could not be written is tried again at exit
        sys.exit(UNAVAILABLE)
    except Exception as error:
        if os.environ.get("BODYPRINT_TRACEBACK"):
            traceback.print_exc()
        tell(f"error: BodyPrint failed unexpectedly ({error!r}). Set BODYPRINT_TRACEBACK=1 to see where.")
        sys.exit(UNAVAILABLE)
