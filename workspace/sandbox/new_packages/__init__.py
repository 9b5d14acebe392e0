"""Private copies of the borrowed packages, for a change that edits the dependencies."""
