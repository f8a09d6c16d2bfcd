from spiralwatch.detectors.base import Detector, Finding
from spiralwatch.detectors.iterations.history import LatestIteration
from spiralwatch.model.thresholds import Profile


def _check(latest: LatestIteration, profile: Profile) -> Finding | None:
    outside = latest.out_of_scope(profile)
    if len(outside) <= profile.scope_creep_tolerance:
        return None
    return Finding(
        summary=f"This iteration modified {latest.phrase(outside)}, outside the agreed scope.",
        evidence={"files": latest.names(outside), "count": len(outside)},
        constraint=f"Undo the changes to {latest.phrase(outside)}, and stay in scope.",
        since=latest.current.before,
    )


SCOPE_CREEP = Detector(
    pattern="SCOPE_CREEP",
    finds="Modified files lie outside `scope_baseline`. The last baseline given stays in force, "
    "and an empty one allows no file. With `judge_by_progress`, notes and manifests are inside it, "
    "and each place outside is reported once.",
    example="The baseline is `src/` and `docs/*.md`, and the iteration modifies `ci/deploy.yml`.",
    thresholds=("scope_creep_tolerance", "judge_by_progress"),
    false_alarms="Lock files and generated files that the baseline leaves out. "
    "Absolute paths held against a relative baseline.",
    check=_check,
)
