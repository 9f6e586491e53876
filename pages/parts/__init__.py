"""Widgets and caches that the pages share."""
