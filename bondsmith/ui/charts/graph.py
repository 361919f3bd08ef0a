"""Lays out a Task graph from left to right, each Task after those that it needs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from graphlib import TopologicalSorter
from itertools import accumulate, groupby

from fast_sugiyama import from_edges

WIDTH, HEIGHT = 184, 48  # of a Task
COLUMN, ROW = WIDTH + 48, HEIGHT + 12
GAP = 14  # the room for an edge that passes through a column
LOOSE_PER_ROW = 4
MAX_ROUTED = 500  # in a larger graph, edges take the direct way, behind the Tasks
Needs = tuple[tuple[str, tuple[str, ...]], ...]
Point = tuple[int, int]
Edge = tuple[int, int]


@dataclass(frozen=True)
class Graph:
    corners: dict[str, Point]
    edges: str  # an SVG path
    width: int
    height: int
    box: Point = (WIDTH, HEIGHT)


@lru_cache(maxsize=32)
def draw(needs: Needs) -> Graph:
    pairs = list(direct_needs(dict(needs)))
    linked = {task: index for index, task in enumerate(dict.fromkeys(task for pair in pairs for task in pair))}
    middles, edges, top = _layered([(linked[need], linked[task]) for need, task in pairs], len(linked))
    corners = {task: (middles[index][0], middles[index][1] - HEIGHT // 2) for task, index in linked.items()}
    for count, task in enumerate(task for task, _ in needs if task not in linked):
        row, column = divmod(count, LOOSE_PER_ROW)
        corners[task] = (column * COLUMN, top + row * ROW + (ROW - HEIGHT) // 2)
    path = " ".join(_curve(middles[start], middles[end], passes=end >= len(linked)) for start, end in edges)
    right, bottom = (max(corner[axis] for corner in corners.values()) for axis in (0, 1))
    return Graph(corners, path, right + WIDTH, max(top, bottom + ROW))


def direct_needs(needs: Mapping[str, tuple[str, ...]]) -> Iterator[tuple[str, str]]:
    """Each (need, Task) but those that follow from the others, which would add a line and say nothing."""
    bits = {task: 1 << index for index, task in enumerate(needs)}
    before: dict[str, int] = {}
    for task in TopologicalSorter(needs).static_order():
        implied = 0
        for need in needs[task]:
            implied |= before[need]
        direct = [need for need in dict.fromkeys(needs[task]) if not implied & bits[need]]
        before[task] = implied | sum(bits[need] for need in direct)
        yield from ((need, task) for need in direct)


def _layered(edges: list[Edge], tasks: int) -> tuple[dict[int, Point], list[Edge], int]:
    """The middle of each left side, the edges from column to column, and the height. Numbers past `tasks` are gaps."""
    routed = tasks <= MAX_ROUTED
    layout = partial(from_edges, ranking_type="up", transpose=routed, dummy_vertices=routed, check_layout=False)
    middles: dict[int, Point] = {}
    segments, top, gaps = [] if routed else edges, 0, tasks
    for positions, _, _, links in layout(edges) if edges else ():
        # Each part numbers its gaps afresh.
        number = {int(node): int(node) + (gaps if int(node) >= tasks else 0) for node, _ in positions}
        gaps = max(gaps, *number.values())
        placed, height = _stacked([(-y, x, number[int(node)]) for node, (x, y) in positions], tasks, top)
        middles, top = middles | placed, top + height
        if routed:
            segments += [(number[int(start)], number[int(end)]) for start, end in links or ()]
    return middles, segments, top


def _stacked(nodes: list[tuple[float, float, int]], tasks: int, top: int) -> tuple[dict[int, Point], int]:
    """Keeps each column's order and closes its gaps, so that more of a large graph is in view."""
    columns = [[node for _, _, node in column] for _, column in groupby(sorted(nodes), key=lambda each: each[0])]
    rooms = [[ROW if node < tasks else GAP for node in column] for column in columns]
    height = max(map(sum, rooms))
    return {
        node: (index * COLUMN, top + (height - sum(room)) // 2 + end - own // 2)
        for index, (column, room) in enumerate(zip(columns, rooms, strict=True))
        for node, own, end in zip(column, room, accumulate(room), strict=True)
    }, height


def _curve(start: Point, end: Point, *, passes: bool) -> str:
    (x, y), (end_x, end_y) = (start[0] + WIDTH, start[1]), end
    middle = (x + end_x) // 2
    return f"M{x} {y}C{middle} {y} {middle} {end_y} {end_x} {end_y}" + (f"h{WIDTH}" if passes else "m-5 -4l5 4l-5 4")
