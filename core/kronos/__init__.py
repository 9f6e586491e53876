"""The Kronos networks, their checkpoints, and sampling from them."""
