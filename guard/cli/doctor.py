"""`guard doctor`."""

from typer import Exit

from guard.cli.options import ConfigFile


def doctor(config: ConfigFile = None) -> None:
    """Check the upstream, models, threshold, database and judge, and say how to mend each."""
    from guard.files.settings import load_settings
    from guard.runtime.diagnosis import Health, diagnose

    failed = False
    for subject, health, message in diagnose(load_settings(config)):
        print(f"{health:<5} {subject}: {message}", flush=True)
        failed |= health is Health.FAIL
    if failed:
        raise Exit(1)
