"""Training Kronos, from scratch or from another model, on bars up to a cut-off."""
