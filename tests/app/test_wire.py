from dataclasses import fields

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bodyprint.core.events import Event
from bodyprint.core.warm_up import warm_up_segmenter
from bodyprint.errors import ProcessError
from bodyprint.processes import messages
from bodyprint.processes.fit_bytes import _Fit, decode_fit, encode_fit
from bodyprint.processes.messages import Bodies, Malformed, Report, Stamp, decode, encode
from bodyprint.processes.statistics import RunStatistics
from fitting.fitter import Fitter
from matching.evidence import Evidence

counts, seconds = st.integers(0, 2**63 - 1), st.floats(0, 1e9)
stamps = st.builds(Stamp, st.text(), st.booleans(), st.none() | counts, counts, counts, seconds, seconds)
events = st.builds(Event, st.just("identified"), st.text(), counts, seconds, st.none() | st.text())
any_message = st.builds(Bodies, stamps, st.lists(st.binary()), st.lists(counts)) | st.builds(
    Report, stamps, st.lists(events), counts, seconds, st.booleans()
)
STAMP = Stamp("sensor", True, None, 1, 0, 0.0, 0.0)


@pytest.fixture(scope="module")
def fit():
    return Fitter().fit(warm_up_segmenter()[0])


@given(any_message)
def test_messages_survive_the_wire(message):
    assert decode(encode(message)).message == message


@given(any_message, st.integers(0, 200), st.binary(max_size=8))
def test_damaged_messages_are_refused_or_well_typed(message, position, noise):
    data = encode(message)
    with pytest.raises(Malformed):
        decode(data[: position % len(data)])
    try:
        decoded = decode(data[:position] + noise + data[position + len(noise) :])
    except Malformed:
        return
    assert isinstance(decoded.message, messages.Message)


def test_other_versions_and_oversized_messages_are_refused():
    data = encode(Bodies(STAMP, [], []))
    with pytest.raises(Malformed, match="version"):
        decode(data[:2] + bytes([messages.VERSION + 1]) + data[3:])
    with pytest.raises(Malformed, match="too large"):
        decode(data + bytes(messages.MAX_MESSAGE_BYTES))
    with pytest.raises(ProcessError, match="over the limit"):
        encode(Bodies(STAMP, [bytes(messages.MAX_MESSAGE_BYTES)], []))


def test_every_field_of_a_fit_survives_exactly(fit):
    decoded = decode_fit(encode_fit(fit, fit.cloud.to_bytes()))
    assert decoded.cloud.to_bytes() == fit.cloud.to_bytes()
    for field in fields(fit)[1:]:
        np.testing.assert_array_equal(getattr(decoded, field.name), getattr(fit, field.name), strict=True)


@given(st.integers(0, 2**20))
def test_a_truncated_fit_is_refused(fit, length):
    data = encode_fit(fit, fit.cloud.to_bytes())
    with pytest.raises(Malformed):
        decode_fit(data[: length % len(data)])


@given(st.sampled_from(_Fit.__struct_fields__), st.integers(0, 40), st.binary(max_size=8))
def test_a_damaged_fit_is_refused_or_can_be_pooled(fit, field, offset, noise):
    data = encode_fit(fit, fit.cloud.to_bytes())
    at = data.rindex(field.encode()) + offset
    try:
        decoded = decode_fit(data[:at] + noise + data[at + len(noise) :])
    except Malformed:
        return
    assert np.isfinite(Evidence([decoded]).estimate().template).all()


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 999)), min_size=1, max_size=60))
def test_the_statistics_counts_gaps_and_finds_the_95th_percentile(frames):
    statistics, sequence = RunStatistics(), 0
    for gap, latency_ms in frames:
        sequence += 1 + gap
        stamp = Stamp("sensor", True, None, 1, sequence, 0.0, float(sequence))
        statistics.add(Report(stamp, [], 0, sequence + latency_ms / 1000, last=False))
    summary = statistics.summary()
    assert (summary.frames, summary.dropped) == (len(frames), sum(gap for gap, _ in frames[1:]))
    assert summary.latency_ms_p95 == np.percentile([ms for _, ms in frames], 95, method="inverted_cdf")
