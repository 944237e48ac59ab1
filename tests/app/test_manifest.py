import pytest
from hypothesis import given
from hypothesis import strategies as st

from bodyprint.evaluation.manifest import Entry, read_manifest
from capture.errors import InputError

CLEAN = "source,person,role,start_s\nclips/a.png,Zoë,enroll,\nclips/b.png,Zoë,probe,1.5\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manifest")
    (folder / "clips").mkdir()
    for name in "ab":
        (folder / "clips" / f"{name}.png").touch()

    def read(text, encoding="utf-8"):
        (folder / "manifest.csv").write_bytes(text.encode(encoding))
        return read_manifest(folder / "manifest.csv")

    read.folder = folder
    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace("1.5", "1,5"),
        CLEAN.replace(",", "\t"),
        "Monday's clips,,\n\n" + CLEAN.replace(",", " , ") + ",,,\n",
        CLEAN.replace("source,person,role,start_s", "Source,PERSON,Role,Start s").replace("enroll", "Enrol"),
        CLEAN.replace("/", "\\").replace("ë", "e\u0308"),
        CLEAN + "clips/b.png,Zoë,probe,1.5\n",
        CLEAN + "clips/../clips/b.png,Zoë,probe,1.5\n",
    ],
)
def test_a_manifest_reads_the_same_however_it_was_saved(read, text):
    clips = read.folder / "clips"
    assert read(text) == [
        Entry(clips / "a.png", "Zoë", "enroll"),
        Entry(clips / "b.png", "Zoë", "probe", 1.5),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header row"),
        (CLEAN.replace("probe", "test"), "line 3: the role is 'test'"),
        (CLEAN.replace("b.png", "c.png"), "line 3: there is no source"),
        (CLEAN.replace("1.5", '"1,500"'), "decimal or a thousands mark"),
        (CLEAN.replace("1.5", "1,5"), "more cells"),
        (CLEAN.replace("Zoë,probe", ",probe"), "the person is empty"),
        (CLEAN + "clips/a.png,Zoë,probe,\n", "listed before"),
        (CLEAN.replace("probe", "train"), "no row whose role is probe"),
    ],
)
def test_a_bad_manifest_is_refused_with_its_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_another_encoding_is_named(read):
    with pytest.raises(InputError, match="UTF-8"):
        read(CLEAN, "cp1252")


@given(st.integers(0, len(CLEAN)), st.text(st.characters(codec="utf-8"), max_size=300))
def test_a_damaged_manifest_reads_or_is_refused(read, at, damage):
    try:
        entries = read(CLEAN[:at] + damage + CLEAN[at:])
    except InputError as error:
        assert "manifest.csv" in str(error)
    else:
        assert all(entry.source.exists() for entry in entries)
