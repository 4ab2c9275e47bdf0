"""Stands between an app and its model provider, to record, replay and edit the app's calls."""
