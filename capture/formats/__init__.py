"""Other programs' files as plain arrays. A library reads each format; these modules choose and limit."""
