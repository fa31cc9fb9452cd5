"""Questions about the `calltree` of a JSON report."""

from harness import SECOND


def cost_under(report, *names, metric="cpu"):
    """The cost of the stacks that hold every one of the names."""
    wanted = set(names)
    seen = {None: frozenset()}
    cost = 0
    for node in report["calltree"]:
        seen[node["id"]] = seen[node["parent"]] | ({node["name"]} & wanted)
        if seen[node["id"]] == wanted:
            cost += node["self"].get(metric, 0)
    return cost


def seconds_under(report, *names):
    return cost_under(report, *names) / SECOND
