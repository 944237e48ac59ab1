"""A gallery's tables, in each version."""

from matching.gallery.database import Schema

_FIRST = (
    # A NULL template: the present model could use none of the views. They are kept for the next one.
    """CREATE TABLE enrolments (
        id INTEGER PRIMARY KEY, name TEXT NOT NULL, enrolled_at TEXT NOT NULL, template BLOB)""",
    "CREATE INDEX enrolments_by_name ON enrolments (name)",
    """CREATE TABLE views (
        id INTEGER PRIMARY KEY, enrolment INTEGER NOT NULL REFERENCES enrolments ON DELETE CASCADE,
        coefficients BLOB NOT NULL, cloud BLOB NOT NULL)""",
    "CREATE INDEX views_by_enrolment ON views (enrolment)",
    # The personal models. Apart, so that reading every template does not read these too.
    """CREATE TABLE reliefs (
        enrolment INTEGER PRIMARY KEY REFERENCES enrolments ON DELETE CASCADE, heights BLOB NOT NULL)""",
    "CREATE TABLE state (revision INTEGER NOT NULL, model_id TEXT)",
    "INSERT INTO state VALUES (0, NULL)",
    "CREATE TABLE metric (rows INTEGER NOT NULL, matrix BLOB NOT NULL, last_view INTEGER NOT NULL)",
)
# Checksums. Those of a template and a cloud cover the name, and the metric's covers the shipped metric's id.
_SECOND = (
    "ALTER TABLE enrolments ADD checksum INTEGER",
    "UPDATE enrolments SET checksum = checksum(name, template)",
    "ALTER TABLE views ADD checksum INTEGER",
    "ALTER TABLE views ADD cloud_checksum INTEGER",
    """UPDATE views SET checksum = checksum(coefficients),
        cloud_checksum = checksum((SELECT name FROM enrolments WHERE id = enrolment), cloud)""",
    "ALTER TABLE reliefs ADD checksum INTEGER",
    "UPDATE reliefs SET checksum = checksum(heights)",
    "ALTER TABLE metric ADD checksum INTEGER",
)
# Random, not counted, so that a gallery which was deleted and made again also differs.
_NEW_REVISION = "UPDATE state SET revision = (random() & 0x3fffffffffffffff) + 1"

GALLERY = Schema("gallery", b"BdyP", (_FIRST, _SECOND), _NEW_REVISION)
