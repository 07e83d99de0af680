"""`simeval calibrate`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from simeval.cli.app import UNDECIDED, app, option, print_diagnostics, wait_for, with_flag_groups
from simeval.cli.judge_flags import JudgeFlags
from simeval.cli.outputs import DetailedFlag, check_report_paths


@app.command()
@with_flag_groups
def calibrate(
    flags: JudgeFlags,
    sources: Annotated[
        list[str] | None,
        typer.Argument(metavar="[LABELS]...", help="JSONL files of labels, or reviewed runs. Default: the latest run."),
    ] = None,
    num_samples: Annotated[
        int | None, option("num_samples", "Votes on each label. Default: the config's, or 5.", min=1, max=99)
    ] = None,
    min_kappa: Annotated[
        float | None, option("min_kappa", "Exit 1 unless kappa over all labels reaches this.", min=-1, max=1)
    ] = None,
    json: Annotated[Path | None, option("json", "Write the figures and every vote as JSON.")] = None,
    detailed: DetailedFlag = False,
) -> None:
    """Measure a judge against labels.

    Exits 3 if the judge left a label undecided, 1 if it missed --min_kappa, and otherwise 0.
    """
    from rich.progress import Progress

    from simeval.core.verdict import meets
    from simeval.core.writing import write_text
    from simeval.engine.calibration import Calibration
    from simeval.reports.calibrate.figures import agreement_of
    from simeval.reports.calibrate.printing import as_json, calibration_lines
    from simeval.reports.terminal import print_lines
    from simeval.reports.text import counted, figure, plain_console, printable

    check_report_paths(json, inputs=[flags.record, flags.replay, flags.config, *map(Path, sources or [])])
    calibration, console = Calibration(flags.options(), num_samples), plain_console()
    print_diagnostics(calibration.prepare(sources or ["latest"]))
    rulings = calibration.rulings
    console.print(printable(f"Asking {', '.join(calibration.judges)} about {counted(len(rulings), 'label')}."))
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        advance = partial(bar.advance, bar.add_task("", total=len(rulings)))
        received = wait_for(calibration.run(advance), flags.log_level)

    print_lines(console, calibration_lines(rulings, calibration.usage, detailed=detailed))
    if json:
        write_text(json, as_json(rulings, calibration.usage, calibration.judges))
    overall = agreement_of(rulings)
    if received or overall.undecided:
        raise typer.Exit(128 + received if received else UNDECIDED)
    if min_kappa is not None and (overall.kappa is None or not meets(round(overall.kappa, 9), min_kappa)):
        kappa = "needs labels of both yes and no" if overall.kappa is None else f"is {figure(overall.kappa)}"
        console.print(f"Kappa {kappa}, so --min_kappa {min_kappa:g} is not met.", style="bold red")
        raise typer.Exit(1)
