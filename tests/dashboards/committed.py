"""The dashboards as Grafana will read them."""

import json

from dashboards import FOLDER

BOARDS = {path.stem: json.loads(path.read_text(encoding="utf-8")) for path in sorted(FOLDER.glob("*.json"))}


def panels(board):
    return [panel for panel in board["panels"] if panel["type"] != "row"]


def queries(board):
    """Each panel's and annotation's PromQL, with the title of its owner."""
    annotations = [(each["name"], each["expr"]) for each in board["annotations"].get("list", [])]
    return annotations + [
        (panel["title"], each["expr"]) for panel in panels(board) for each in panel["targets"]
    ]
