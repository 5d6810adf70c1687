"""HTTP routes: parse, call, render. None of them changes state."""
