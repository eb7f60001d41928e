"""The human evaluation: its texts, its web app and its results."""
