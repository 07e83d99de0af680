"""Join the shards of a run into one run."""

import shutil
from collections import Counter

from simeval.core import reviews
from simeval.core.errors import SetupError
from simeval.core.runs import Run


def merge(shards: list[Run]) -> Run:
    _check(shards)
    shards = sorted(shards, key=lambda shard: shard.header.shard or (1, 1))
    headers = [shard.header for shard in shards]
    roles = dict.fromkeys(role for header in headers for role in header.models)
    header = headers[0].model_copy(
        update={
            "shard": None,
            "started": min(each.started for each in headers),
            "cases": sorted((case for each in headers for case in each.cases), key=lambda case: case.position),
            "models": {role: sorted({n for each in headers for n in each.models.get(role, [])}) for role in roles},
            "real_tools": sorted({name for each in headers for name in each.real_tools}),
            "simulated_tools": sorted({name for each in headers for name in each.simulated_tools}),
        }
    )
    specs = {key: spec for shard in shards for key, spec in shard.case_specs.items()}
    merged = Run.create(header, (specs[case.key] for case in header.cases))
    for shard in shards:
        _copy_trials(shard, merged)
    # Each case lies within one shard, so its result stands, and no custom method is needed here.
    results = {(case.eval_set_id, case.eval_id): case for shard in shards for case in shard.cases}
    endings = [shard.ending for shard in shards if shard.ending]
    merged.finish(
        max(each.seconds for each in endings),
        " ".join(dict.fromkeys(filter(None, (each.stopped_early for each in endings)))),
        [results[case.key] for case in header.cases],
    )
    return merged


def _check(shards: list[Run]) -> None:
    numbers: Counter[int] = Counter()
    first = shards[0].header
    for shard in shards:
        if not shard.header.shard or not first.shard:
            raise SetupError(f"{shard.folder} is not a shard. Make each with `simeval run --shard I/N`.")
        if (shard.header.fingerprint, shard.header.shard[1]) != (first.fingerprint, first.shard[1]):
            raise SetupError(
                f"{shards[0].folder} and {shard.folder} are not shards of one run: their cases, config, flags, "
                "agent or number of shards differ. Run them from one commit with one command."
            )
        numbers[shard.header.shard[0]] += 1
    assert first.shard
    total = first.shard[1]
    if repeated := [f"{number}/{total}" for number, times in sorted(numbers.items()) if times > 1]:
        raise SetupError(f"Shard {', '.join(repeated)} is given more than once. Give each once.")
    if missing := [f"{number}/{total}" for number in range(1, total + 1) if number not in numbers]:
        raise SetupError(f"Shard {', '.join(missing)} is missing. Give the run folder of every shard.")


def _copy_trials(shard: Run, merged: Run) -> None:
    for key, trial in shard.trials.items():
        transcript = shard.transcript(key)
        merged.add(trial, transcript)
        merged.copy_files(transcript, shard)
    for name in ("log.txt", reviews.FILE_NAME):
        if (lines := shard.folder / name).is_file() and not lines.is_symlink():
            with lines.open("rb") as source, (merged.folder / name).open("ab") as target:
                shutil.copyfileobj(source, target)
