"""The recurring work on one endpoint. `table` lists the kinds."""
