from typing import get_args

from spiralwatch.detectors.catalogue import DETECTORS
from spiralwatch.model.thresholds import PatternName, Profile
from tests.cli.running import spiralwatch


def test_the_catalogue_has_every_pattern_and_names_real_thresholds():
    assert {detector.pattern for detector in DETECTORS} == set(get_args(PatternName))
    assert {name for detector in DETECTORS for name in detector.thresholds} <= set(Profile.model_fields)


def test_a_name_in_two_families_shows_both():
    shown = spiralwatch("explain", "scope-creep").stdout
    assert "scope_creep_tolerance" in shown
    assert "max_growing_revisions" in shown


def test_the_list_names_every_pattern():
    assert set(get_args(PatternName)) <= set(spiralwatch("explain").stdout.split())


def test_one_pattern_shows_the_values_in_force(tmp_path):
    (policy := tmp_path / "policy.toml").write_text(
        '[profiles.patient]\nmax_same_errors = 19\ndisabled = ["SAME_ERROR"]'
    )
    shown = spiralwatch("explain", "Same-error", "--policy", policy, "--profile", "patient").stdout
    assert f"max_same_errors = 19 (default: {Profile().max_same_errors})" in shown
    assert "switched off" in shown


def test_a_slip_gets_a_suggestion():
    done = spiralwatch("explain", "trashing")
    assert done.returncode == 2
    assert "did you mean THRASHING" in done.stderr
    assert "did you mean strict" in spiralwatch("explain", "--profile", "strikt").stderr
