"""Walk-forward scores, the pull to the window mean, and the verdict."""
