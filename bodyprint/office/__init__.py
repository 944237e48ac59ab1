"""One directory of people for a whole office, on PostgreSQL. docs/office.md has the design and its limits."""
