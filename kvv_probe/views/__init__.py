"""The public JSON models, and the reads behind them that the command line and the site share."""
