"""The studies and claims of one job."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from htlcheck.claims.claim import Claim
from htlcheck.claims.ledger import find_claims
from htlcheck.engine.runner import Runner
from htlcheck.errors import InputError, require_count
from htlcheck.inputs.code import CodeLoader
from htlcheck.jobs.claims import claim_parts, claim_workloads, distinct
from htlcheck.jobs.outcome import replicate_rows
from htlcheck.sweeps.judging import judge_comparison, judge_sweep
from htlcheck.sweeps.loading import load_study
from htlcheck.sweeps.plan import SweepPlan, paired_plans, plan_study
from htlcheck.sweeps.running import ready_sweeps
from htlcheck.sweeps.study import Study
from htlcheck.sweeps.summary import shared_problem, study_record

StudyReference = str | Path | Study


@dataclass
class WorkPlan:
    """Validated work, ready to run."""

    seed: int
    quick: bool
    studies: list[Study] = field(default_factory=list)
    plans: list[SweepPlan] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)

    def __post_init__(self) -> None:
        require_count("seed", self.seed, 0)

    @property
    def ids(self) -> list[str]:
        return [each.id for each in self.plans] + [each.id for each in self.claims]

    def add_study(self, reference: StudyReference, workers: int = 1) -> None:
        study = reference if isinstance(reference, Study) else load_study(reference)
        try:
            if any(study.name == other.name for other in self.studies):
                raise InputError(f"two studies are named {study.name!r}; give one another `name`")
            self.plans += plan_study(study, self.seed, self.quick, workers)
            self.add_claims(study.claims)
        except InputError as error:
            raise InputError(
                f"{study.name if reference is study else reference}: {error}"
            ) from None
        self.studies.append(study)

    def add_claims(self, references: Any) -> None:
        self.claims = distinct(self.claims + find_claims(references, CodeLoader(Path())))

    def run(self, runner: Runner) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        """Fields of the report, and the rows of replicates.csv."""
        sweeps = ready_sweeps(self.plans, runner)
        checks = claim_workloads(self.claims, self.seed, self.quick)
        collected = runner.collect(checks + [sweep.workload for sweep in sweeps])
        of_claims = {check.id: rows for check, rows in zip(checks, collected, strict=False)}
        of_sweeps = {
            # A failed search leaves no replicates, and stands in for them.
            s.plan.id: rows or s.searches
            for s, rows in zip(sweeps, collected[len(checks) :], strict=True)
        }
        ledger = claim_parts(self.claims, of_claims, self.seed, self.quick)
        rates, studies, comparisons = [], [], []
        for study in filter(lambda study: study.sweeps, self.studies):
            own = [sweep for sweep in sweeps if sweep.plan.study == study.name]
            plans = [sweep.plan for sweep in own]
            differ = not shared_problem([plan.sweep for plan in plans])
            points = [judge_sweep(sweep, of_sweeps[sweep.plan.id], differ) for sweep in own]
            rates += [point.rate for point in points]
            studies.append(study_record(study, points))
            comparisons += [
                judge_comparison(spec, *pair, of_sweeps)
                for spec in study.comparisons
                for pair in paired_plans(spec, plans)
            ]
        parts = {
            "claims": ledger.claims,
            "rates": rates + ledger.rates,
            "comparisons": comparisons,
            "studies": studies + ledger.studies,
            "notes": ledger.notes,
        }
        rows = [row for name, own in of_sweeps.items() for row in replicate_rows(name, own)]
        return parts, rows + ledger.rows
