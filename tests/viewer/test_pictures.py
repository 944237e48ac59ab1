from collections import defaultdict
from itertools import pairwise
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageFont
from scipy.spatial.transform import Rotation

from bodyprint.core.events import TrackState
from bodyprint.core.warm_up import warm_up_segmenter
from bodyprint.processes.messages import Picture, Scene
from bodyprint.processes.picture import picture_of
from bodyprint.viewer.graphics import charts, depth_view, timeline
from bodyprint.viewer.graphics.display_frame import DisplayBody, DisplayFrame
from bodyprint.viewer.graphics.drawing import shortened, svg
from bodyprint.viewer.live.prompts import Prompt
from bodyprint.viewer.scans.callouts import callouts
from bodyprint.viewer.scans.page import ScanPage
from bodyprint.viewer.scans.scan_view import FailedSource, Mark, ScanView
from bodyprint.viewer.scene3d.cutting import Piece
from bodyprint.viewer.scene3d.mannequin import load_mannequin
from bodyprint.viewer.web import cards
from capture.sources import open_source
from fitting.body.measurements import measure_mm
from fitting.body.model import load_model
from fitting.body.upright import upright_axes
from fitting.fitter import Fitter

names = st.lists(st.sampled_from([*"<>&\"'/ =*_`é名", "<b>", "</text>", "&amp;"]), min_size=1).map("".join)


@pytest.fixture(scope="module")
def fit():
    return Fitter().fit(warm_up_segmenter()[0])


def area(vertices, faces):
    a, b, c = vertices[faces.T]
    return np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2


@given(names)
def test_names_are_text_everywhere(fit, name):
    def drawn(name):
        state = TrackState(1, "named", name, [(name, 9.0)], 8.0, b"")
        body = DisplayBody(fit, state)
        parts = [
            cards.tag(body, (0, 0), True),
            cards.prompt(Prompt(name, name), "banner"),
            cards.question(name),
            cards.measurements(defaultdict(float), True, name).replace("<br>", ""),
            cards.title(name),
            svg(charts.candidates_chart(body)),
            svg(charts.timeline_chart([[timeline.Span(0, 9, "named", name)]], 10, 10, 1000)),
            svg(depth_view.captions(DisplayFrame(None, [body]))),
        ]
        return ElementTree.fromstring(f"<div>{''.join(parts)}</div>")

    assert [element.tag for element in drawn(name).iter()] == [element.tag for element in drawn("Ada").iter()]
    assert drawn(name).find("bdi").text == name


@pytest.mark.parametrize("name", ["Mohammed Amman", "WOLFGANG WAGNER", "Emma Womack"])
def test_a_name_of_wide_letters_is_cut_to_its_room(name):
    widest = ImageFont.truetype(f"{matplotlib.get_data_path()}/fonts/ttf/DejaVuSans-Bold.ttf", 20)
    assert 100 < widest.getlength(shortened(name, 20, 132)) < 135


def test_captions_of_people_who_stand_together_do_not_overlap(fit):
    bodies = [DisplayBody(fit, TrackState(track, "named", "Ada", [], None, b"")) for track in range(4)]
    _, *captions = depth_view.captions(DisplayFrame(None, bodies)).marks
    lines = sorted(caption.y for caption in captions)
    assert len(lines) == 4 and min(np.diff([0, *lines])) > captions[0].size - 0.01


def test_the_outline_and_caption_follow_the_body_into_the_mirror(fit, people):
    with open_source(str(next(iter(people.values())))) as source:
        picture = picture_of(next(iter(source)))
    body = DisplayBody(fit, TrackState(1, "unknown", "", [], None, b""))
    display_frame = DisplayFrame(Scene(None, Picture(picture.jpeg), [], [], [], 0), [body])
    pixels = fit.cloud.lens.project(fit.cloud.points()) * depth_view.WIDTH / fit.cloud.lens.width
    for mirrored in False, True:
        across = depth_view.WIDTH - pixels[:, 0] if mirrored else pixels[:, 0]
        rows, columns = np.nonzero(
            (depth_view.depth_image(display_frame, mirrored) == body.colour).all(axis=2)
        )
        outline, extent = (
            (columns.min(), columns.max(), rows.min()),
            (across.min(), across.max(), pixels[:, 1].min()),
        )
        assert outline == pytest.approx(extent, abs=6)
        *_, caption = depth_view.captions(display_frame, mirrored).marks
        assert caption.x == pytest.approx(across.mean(), abs=3) and caption.y < rows.min()


@given(st.lists(st.tuples(st.integers(0, 50), st.integers(0, 20))))
def test_no_two_visits_overlap_on_the_timeline(visits):
    lanes = timeline.lanes([[timeline.Span(first, first + more, "named", "")] for first, more in visits])
    assert sum(map(len, lanes)) == len(visits)
    assert all(one.last < other.first for lane in lanes for one, other in pairwise(lane))


@given(st.integers(0, 2**32 - 1))
def test_a_cut_loses_no_surface_and_follows_its_level(seed):
    rng = np.random.default_rng(seed)
    vertices, field = rng.normal(size=(12, 3)), rng.normal(size=12)
    whole = Piece.whole(np.array([rng.choice(12, 3, replace=False) for _ in range(20)]), 12)
    above, below = whole.where(field), whole.where(-field)
    halves = sum(area(piece.blend @ vertices, piece.faces) for piece in (above, below))
    assert halves == pytest.approx(area(vertices, whole.faces), rel=1e-4)
    assert (above.blend @ field > -1e-5).all() and (below.blend @ field < 1e-5).all()


def test_the_mannequin_keeps_the_build_and_loses_the_face(fit):
    model, mannequin = load_model(), load_mannequin()
    smooth = mannequin.posed(fit.pose, fit.coefficients)
    moved = np.linalg.norm(smooth - model.posed_vertices(fit.pose, fit.shape, fit.outfit), axis=1)
    assert np.median(moved) < 0.004 and moved[model.rig.landmarks["nose"]] > 0.01
    painted = sum(area(part.blend @ smooth, part.faces) for part, _ in mannequin.parts)
    assert painted == pytest.approx(area(smooth, model.faces), rel=0.03)


@given(st.integers(0, 23))
def test_an_scan_view_stands_up_and_faces_the_room_whatever_its_axes(number):
    model, turn = load_model(), Rotation.create_group("O")[number]
    vertices, at = turn.apply(model.mean) + 3, model.rig.landmarks
    axes = upright_axes(np.r_[3, 3, 3, turn.as_rotvec()])
    shown = ScanView("scan", vertices, vertices, axes, {}).upright(vertices)
    assert shown[:, 2].min() == pytest.approx(0, abs=1e-5) and shown[at["crown"], 2] > 1.5
    assert shown[at["nose"], 1] < shown[at["cervicale"], 1] and shown[at["left_toe"], 0] > 0


def test_a_depth_fit_is_shown_by_gravity_however_the_pelvis_tilts(fit):
    np.testing.assert_allclose(-upright_axes(fit.pose, fit.cloud.up)[:, 1], fit.cloud.up)


@given(
    st.lists(
        st.tuples(st.integers(0, 40).map(str), st.tuples(st.floats(-99, 99), st.floats(-99, 99))), min_size=1
    )
)
def test_each_label_is_written_once_in_the_window_and_clear_of_the_others(labelled):
    drawn = ElementTree.fromstring(callouts(labelled))
    assert sorted(text.text for text in drawn.iter("text")) == sorted({label for label, _ in labelled})
    for side in "start", "end":
        rows = [float(text.get("y")) for text in drawn.iter("text") if text.get("text-anchor") == side]
        assert all(abs(row) < 48 for row in rows) and all(
            below - above > 2 for above, below in pairwise(rows)
        )


def test_the_scan_page_shows_what_each_source_has(served, visit, fit):
    (server, access), model = served, load_model()
    crown, fitted = model.mean[model.rig.landmarks["crown"]], model.posed_vertices(fit.pose, fit.shape)
    page = ScanPage(
        server,
        [
            ScanView(
                "a<b>.ply",
                model.mean,
                model.mean,
                np.eye(3),
                {},
                model.faces,
                {"coarse": model.mean[:, 1], "middle": model.mean[:, 0], "fine": model.mean[:, 2]},
                [Mark("<head>", "coarse", crown, (0, -1, 0)), Mark("chin", "fine", crown, (0, 0, -1))],
            ),
            ScanView(
                "depth.png",
                fit.cloud.points(),
                fitted,
                upright_axes(fit.pose),
                {"residual": "4 mm"},
                shape=fit.shape,
            ),
            FailedSource("other/depth.png", "it is empty"),
        ],
    )

    def shown():
        return {name.split("/")[2] for name in server.scene._handle_from_node_name if "/scan/" in name}

    def use(label, value, then):
        client.use(label, value)
        server.act(60)
        client.until(lambda: page.follow_cameras() or then in client.html)

    client = visit(access.url)
    use("Landmarks", True, ">&lt;head&gt;</text>")
    assert shown() == {"surface", "fit"} and "a&lt;b&gt;.ply" in client.html and "chin" not in client.html
    use("Scale", "fine", ">chin</text>")
    use("Colour", "heat function", "heat at the fine scale")
    use("Colour", "fit error", "fit error, 0 to")
    use("Source", "2. depth.png", "4 mm")
    assert all(name.replace("_", " ") in client.html for name in measure_mm(fit.shape))
    assert not client.can_use("Landmarks")
    use("Measure", "stature", "stature")
    assert "/scan/fit/stature" in server.scene._handle_from_node_name
    use("Source", "3. other/depth.png (failed)", "it is empty")
    assert shown() == set()
