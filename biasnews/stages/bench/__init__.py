"""The detector bench: stages whose input is all the generators of a sweep."""
