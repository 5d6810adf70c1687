"""The stand-in model, which both engines share."""
