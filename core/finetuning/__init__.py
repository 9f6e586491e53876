"""Fine-tuning as the analyst meets it: a run in the background, and whether it helped."""
