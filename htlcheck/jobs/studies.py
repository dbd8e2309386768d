"""`htlcheck run` and `htlcheck claims`."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from htlcheck.claims.claim import Claim
from htlcheck.claims.ledger import LEDGER, find_claims
from htlcheck.engine.executors import LocalExecutor
from htlcheck.engine.runner import Progress, Runner
from htlcheck.errors import InputError, require_count
from htlcheck.experiments.illustration import figure_1
from htlcheck.inputs.code import CodeLoader
from htlcheck.jobs.claims import claim_parts, claim_workloads, distinct
from htlcheck.jobs.outcome import Outcome, build_report, command_line, replicate_rows
from htlcheck.jobs.session import open_session
from htlcheck.sweeps.loading import built_in_studies, load_study
from htlcheck.sweeps.plan import SweepPlan, plan_study
from htlcheck.sweeps.statements import study_setting
from htlcheck.sweeps.study import Study
from htlcheck.sweeps.sweeps import comparison_record, ready_sweeps, sweep_record

StudyReference = str | Path | Study


@dataclass
class Agenda:
    """Validated work, ready to run."""

    seed: int
    quick: bool
    studies: list[Study] = field(default_factory=list)
    plans: list[SweepPlan] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)

    def __post_init__(self) -> None:
        require_count("seed", self.seed, 0)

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

    def carry_out(self, runner: Runner) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        """The parts of a results document, and the rows of replicates.csv."""
        sweeps = ready_sweeps(self.plans, runner)
        checks = claim_workloads(self.claims, self.seed, self.quick)
        collected = runner.collect(checks + [sweep.workload for sweep in sweeps])
        of_claims = {check.id: rows for check, rows in zip(checks, collected, strict=False)}
        of_sweeps = {
            s.plan.id: rows for s, rows in zip(sweeps, collected[len(checks) :], strict=True)
        }
        ledger = claim_parts(self.claims, of_claims, self.seed, self.quick)
        studies = [
            {
                "name": s.name,
                "title": s.title or s.name,
                "description": s.description,
                "setting": study_setting(s),
            }
            for s in self.studies
            if s.sweeps
        ]
        parts = {
            "claims": ledger.claims,
            "rates": [sweep_record(sweep, of_sweeps[sweep.plan.id]) for sweep in sweeps]
            + ledger.rates,
            "comparisons": [
                comparison_record(s.name, c, of_sweeps) for s in self.studies for c in s.comparisons
            ],
            "studies": [*studies, *ledger.studies],
            "notes": ledger.notes,
        }
        rows = [row for name, own in of_sweeps.items() for row in replicate_rows(name, own)]
        return parts, rows + ledger.rows


def run(
    studies: StudyReference | Iterable[StudyReference] = (),
    *,
    out: str | Path = "reports",
    quick: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Outcome:
    """Run studies, given by name, file or object, and write the report.

    With none, this is the main job: all claims and all built-in studies. `jobs` is the number of
    local workers, by default one for each core. `progress(done, total)` is called as work ends.
    """
    named = [studies] if isinstance(studies, str | Path | Study) else list(studies)
    references = named or list(built_in_studies())
    agenda = Agenda(seed, quick)
    for reference in references:
        agenda.add_study(reference, workers=1 if scheduler else LocalExecutor(jobs).workers)
    if not named:
        agenda.add_claims(list(LEDGER))
    with open_session(out, jobs, scheduler, progress) as session:
        parts, rows = agenda.carry_out(session.runner)
        if any(isinstance(each, str) and each in built_in_studies() for each in references):
            parts["sections"] = [figure_1(seed)]
        command = command_line("run", *named, quick=quick, seed=seed)
        if any(isinstance(each, Study) for each in named):
            command = f"htlcheck.run(<studies defined in Python>, quick={quick}, seed={seed})"
        title = "Hypothesis transfer learning, refereed"
        if len(named) == 1:
            title = agenda.studies[0].title or agenda.studies[0].name
        results = build_report(title, command, seed, quick, **parts)
        located = [_located(each) for each in references if not isinstance(each, Study)]
        return session.finish(results, rows, {"studies": located})


def run_claims(
    claims: str | Claim | Iterable[str | Claim] = (),
    *,
    out: str | Path = "reports",
    quick: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Outcome:
    """Check claims, given by id, as `file.py:name` or as objects; with none, the whole ledger."""
    named = [claims] if isinstance(claims, str | Claim) else list(claims)
    agenda = Agenda(seed, quick)
    agenda.add_claims(named or list(LEDGER))
    with open_session(out, jobs, progress=progress) as session:
        parts, rows = agenda.carry_out(session.runner)
        words = [each if isinstance(each, str) else each.id for each in named]
        command = command_line("claims", *words, quick=quick, seed=seed)
        results = build_report("The claims ledger", command, seed, quick, **parts)
        located = [located_code(each) for each in named if isinstance(each, str) and ":" in each]
        return session.finish(results, rows, {"claims": located})


def _located(reference: str | Path) -> str:
    is_built_in = isinstance(reference, str) and reference in built_in_studies()
    return str(reference if is_built_in else Path(reference).resolve())


def located_code(reference: str) -> str:
    """A reference to code that works from any folder."""
    location, _, name = reference.rpartition(":")
    return f"{Path(location).resolve()}:{name}" if location.endswith(".py") else reference
