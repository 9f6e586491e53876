"""Kronos, its baselines and its calibration, behind one protocol."""
