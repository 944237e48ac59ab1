from dataclasses import replace
from functools import cache
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from capture.errors import InputError
from fitting.fitter import Fitter
from matching import verdict
from matching.decision import Candidate
from matching.enrolment import make_enrolment
from matching.evidence import TURNED, VARIANCES, Estimate, Evidence
from matching.gallery.index import GalleryIndex
from matching.gallery.store import Gallery
from matching.matcher import Matcher
from matching.metric.adaptation import adapt, nearest_strangers
from matching.metric.asset import metric_id
from matching.metric.score import load_score
from matching.metric.scoring import load_metric
from matching.track import Track
from training.simulator.stage import Cut
from training.simulator.visits import Visit

RATE = 0.01  # these visits are of eight frames
ENROLLED, STRANGERS = range(5), range(5, 12)


@pytest.fixture(scope="module")
def visit(day_of):
    @cache
    def fits(person, number=1):
        rng, fitter = np.random.default_rng([person, number]), Fitter()
        clouds = Visit.standing(day_of(person), rng).clouds(range(0, 60, 8), Cut(), rng)
        return [fitter.track(cloud) for cloud in clouds]

    return fits


@pytest.fixture
def gallery(tmp_path, visit):
    gallery = Gallery(tmp_path / "gallery.db")
    for person in ENROLLED:
        gallery.add(str(person), [make_enrolment(Evidence(visit(person, 0)))])
    return gallery


def names(matcher, visit):
    return [matcher.identify(Evidence(visit(person))).name for person in (*ENROLLED, *STRANGERS)]


def follow(matcher, track, fits):
    """Each change of name. The frames run on from those that the track has had."""
    names = [track.name]
    for fit in fits:
        last = track.evidence.last_fit
        track.add(replace(fit, cloud=replace(fit.cloud, time_s=last.cloud.time_s + 0.1 if last else 0.0)))
        matcher.follow(track)
        names.append(track.name)
    return [name for name, _ in groupby(names)][1:]


TRUTH = [*map(str, ENROLLED), *[None] * len(STRANGERS)]


def test_the_enrolled_are_named_and_strangers_are_not(gallery, visit):
    matcher = Matcher(gallery, RATE)
    assert names(matcher, visit) == TRUTH
    assert [matcher.verify("0", Evidence(visit(person))).decision for person in (0, 1)] == [
        "match",
        "unknown",
    ]


def test_the_threshold_tightens_with_the_gallery_and_the_rate(gallery, visit):
    evidence = Evidence(visit(0))
    one_to_one = Matcher(gallery, RATE).verify("0", evidence).threshold
    assert (
        one_to_one
        < Matcher(gallery, RATE).identify(evidence).threshold
        < Matcher(gallery, 1e-6).identify(evidence).threshold
    )


def test_twins_in_the_gallery_get_a_warning_and_no_name(gallery, visit):
    matcher, twin = Matcher(gallery, RATE), make_enrolment(Evidence(visit(0, 0)))
    assert matcher.lookalikes(twin) == ["0"] and matcher.lookalikes(make_enrolment(Evidence(visit(5)))) == []
    gallery.add("twin", [twin])
    assert matcher.identify(Evidence(visit(0))).decision == "retry"


def test_bad_views_give_candidates_but_no_name_and_no_enrolment(gallery, visit):
    evidence = Evidence(replace(fit, hint="face the sensor") for fit in visit(0))
    decision = Matcher(gallery, RATE).identify(evidence)
    assert (decision.decision, decision.reason, decision.candidates[0].name) == (
        "retry",
        "face the sensor",
        "0",
    )
    with pytest.raises(InputError, match="face the sensor"):
        make_enrolment(evidence)


def test_a_name_lasts_through_bad_views_but_not_through_another_body(gallery, visit):
    matcher, track = Matcher(gallery, RATE), Track()
    assert follow(matcher, track, visit(0)) == ["0"]
    assert follow(matcher, track, [replace(fit, hint="face the sensor") for fit in visit(0) * 10]) == []
    assert follow(matcher, track, visit(1)) in (["1"], [None, "1"])


def test_a_running_track_notices_enrolment_and_removal(gallery, visit):
    matcher, track = Matcher(gallery, RATE), Track()
    assert follow(matcher, track, (visit(5) + visit(5)[::-1]) * 10) == []
    gallery.add("new", [make_enrolment(Evidence(visit(5, 0)))])
    assert follow(matcher, track, visit(5)[:1]) == ["new"]
    gallery.remove("new")
    assert follow(matcher, track, visit(5)[:1]) == [None]


def test_evidence_keeps_few_views_however_long_the_track(visit):
    fits = [replace(fit, cloud=replace(fit.cloud, time_s=float(at))) for at, fit in enumerate(visit(0) * 30)]
    assert len(Evidence(fits).views) == 8
    np.testing.assert_allclose(
        *(Evidence(each).estimate().coefficients for each in (fits, visit(0))), atol=1e-6
    )


def test_the_personal_surface_settles_between_equal_templates(visit):
    own, other = (make_enrolment(Evidence(visit(person, 0))) for person in (0, 1))
    models = {"own": [own.personal_model], "twin": [other.personal_model]}
    gallery_index = GalleryIndex(["twin", "own"], np.array([own.template] * 2), load_metric(), models.get)
    first, second = gallery_index.search(Evidence(visit(0)).probe(), 2)
    assert first.name == "own" and second.score < first.score - 1


def test_nobody_wins_because_their_surface_went_unchecked(visit):
    own, other = (make_enrolment(Evidence(visit(person, 0))) for person in (0, 1))
    names, probe = list("abcdefghijkl"), Evidence(visit(0)).probe()
    crowd, alone = (
        GalleryIndex(
            some, np.array([own.template] * len(some)), load_metric(), lambda _: [other.personal_model]
        )
        for some in (names, names[:1])
    )
    assert crowd.search(probe, 1)[0].score == pytest.approx(alone.score(probe, "a"), abs=1e-3)


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize(("where", "value"), [(VARIANCES, -1.0), (3, np.nan), (80, np.inf)])
def test_a_damaged_template_is_refused_by_name(visit, where, value):
    templates = np.array([Evidence(visit(0)).estimate().template] * 2)
    templates[1, where] = value
    with pytest.raises(InputError, match="'Bo' is damaged"):
        GalleryIndex(["Ada", "Bo"], templates, load_metric())


@pytest.mark.parametrize("scores", [(np.nan, 0.0), (20.0, np.nan)])
def test_a_score_that_is_no_number_names_nobody(visit, scores):
    candidates = tuple(map(Candidate, "ab", scores, strict=True))
    probe = Evidence(visit(0)).estimate()
    gallery_index = GalleryIndex("ab", np.array([probe.template] * 2), load_metric())
    assert verdict.judge(gallery_index, probe, candidates, 7.0, 2).name is None


def test_an_uncertain_embedding_earns_no_score(visit):
    probe = Evidence(visit(0)).estimate()
    templates = np.array([Evidence(visit(1)).estimate().template] * 3)
    templates[1:, VARIANCES] *= [[1e2], [1e4]]
    scores = load_metric().scores(probe, templates)
    assert scores.max() < scores[0] + 2 < load_metric().threshold(RATE)


def test_a_large_gallery_finds_the_same_person(gallery, visit):
    people, templates = gallery.templates()
    crowd = np.random.default_rng(0).normal(0, 0.6, (5000, templates.shape[1]))
    crowd[:, VARIANCES], crowd[:, TURNED] = templates[0, VARIANCES], 0
    gallery_index = GalleryIndex(
        [f"crowd {index}" for index in range(len(crowd))] + people, np.r_[crowd, templates], load_metric()
    )
    assert gallery_index.search(Evidence(visit(2)).estimate(), 1)[0].name == "2"


@pytest.mark.parametrize("online", [False, True])
def test_training_moves_the_metric_but_not_the_nearest_strangers(gallery, visit, online):
    gallery.add("lookalike", [make_enrolment(Evidence(visit(0, 2)))])  # or every triplet is already met
    gallery.train(lambda training_set: adapt(load_metric(), training_set, online))
    shipped, adapted = load_metric().space.projection, gallery.metric()
    assert np.abs(adapted - shipped).max() > 1e-4
    assert nearest_strangers(load_metric(), adapted) == pytest.approx(
        nearest_strangers(load_metric(), shipped), rel=1e-4
    )
    assert names(Matcher(gallery, RATE), visit)[1:] == TRUTH[1:]
    gallery.remove("lookalike")
    assert not np.array_equal(gallery.metric(), adapted)


def test_online_training_is_told_what_is_new(gallery, visit):
    before = gallery.train(lambda training_set: adapt(load_metric(), training_set, online=False))
    gallery.add("new", [make_enrolment(Evidence(visit(5, 0)))])
    after = gallery.train(lambda training_set: adapt(load_metric(), training_set, online=True))
    assert after.learned == len(before.people) and set(after.people[after.learned :]) == {"new"}


def test_the_score_is_of_the_shipped_metric():
    assert load_score().metric == metric_id().hex(), "run training.score"


@given(st.floats(1e-12, 0.9), st.floats(0.01, 1), st.floats(0, 3), st.floats(1, 1000))
def test_a_lower_rate_never_lowers_the_threshold(rate, share, pose_penalty, frames):
    metric, probe = load_metric(), Estimate(np.empty(0), np.empty(0), pose_penalty, frames)
    strict, lenient = (metric.naming_threshold(each, probe) for each in (rate * share, rate))
    assert strict >= lenient >= metric.threshold(rate)
