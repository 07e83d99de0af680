"""Play each case once as it is, and then once for each fault in each of its tool calls."""

import hashlib
from dataclasses import replace

from simeval.core.errors import SetupError
from simeval.core.runs import FaultEntry, Run
from simeval.core.transcript import NATURAL_ENDS
from simeval.core.verdict import Finding, TrialKey
from simeval.criteria.base import Criterion, Evidence
from simeval.engine.describing import CONTROL_FLOW, is_control_flow
from simeval.engine.faults import Fault, faulted
from simeval.engine.ledger import cases_of_shard, create_run, fingerprint, header_for, open_run, run_to_resume
from simeval.engine.plan import PlannedCase
from simeval.engine.preflight import Plan
from simeval.engine.running import Progress, complete, open_crew
from simeval.models.providers import check_choice


class _NotSwept(Criterion):
    """Keeps a sweep from being green when one of its cases was never tried with a fault."""

    why: str
    threshold: float = 1

    async def examine(self, evidence: Evidence) -> list[Finding]:
        return [Finding(score=None, reason=self.why)]


async def sweep(plan: Plan, faults: list[Fault], retries: int, *, scored: bool, progress: Progress) -> Run:
    """`plan` is unscored: the first pass only finds the calls, so the config's own criteria are not needed."""
    faulty = replace(plan, options=replace(plan.options, score=scored))
    first_pass = [replace(each, trials=1, criteria={}) for each in cases_of_shard(plan)]
    judges = [rules.file.config.judge_model_options.choice for rules in plan.all_rules if scored]
    for choice in judges if not (plan.options.replay or plan.options.cluster) else ():
        check_choice(plan.providers.chosen(choice), credentials=True)
    async with open_crew(replace(faulty, cases=first_pass), also_using=judges) as crew:
        baseline = await complete(open_run(plan, first_pass), plan, first_pass, crew, progress)
        variants = [pair for each in cases_of_shard(plan) for pair in _variants(plan, each, baseline, faults, retries)]
        cases = [planned for planned, _ in variants]
        header = header_for(faulty, cases)
        header.command = "sweep"
        header.flags += [part for fault in faults for part in ("--fault", fault.text)] + ["--retries", str(retries)]
        header.fingerprint = hashlib.sha256(repr((fingerprint(faulty), faults, retries)).encode()).hexdigest()
        for entry, (_, fault) in zip(header.cases, variants, strict=True):
            entry.fault = fault
        if not cases and not plan.options.shard:
            raise SetupError("No case called a tool, so there is nothing to sweep.")
        run = (plan.options.resume and run_to_resume(header)) or create_run(header, cases)
        return await complete(run, faulty, cases, crew, progress)


def _variants(
    plan: Plan, planned: PlannedCase, baseline: Run, faults: list[Fault], retries: int
) -> list[tuple[PlannedCase, FaultEntry | None]]:
    key = TrialKey(*planned.key, 0)
    trial = baseline.trials.get(key)
    if not trial or trial.stop_reason not in (*NATURAL_ENDS, "turn_limit"):
        ending = f"ended in {trial.stop_reason}: {trial.stop_detail}" if trial else "was not played."
        unswept = _NotSwept(why=f"No fault was tried, since with none the case {ending}")
        return [(replace(planned, trials=1, criteria={"swept": unswept}), None)]
    exempt = {name for name, tool in plan.inventory.tools.items() if is_control_flow(tool)} | CONTROL_FLOW
    return [*faulted(planned, baseline.transcript(key), faults, retries, exempt)]
