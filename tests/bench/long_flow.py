"""The cost of a Step in a Flow of 400, beside one of 40."""

from tests.support.measuring import compare, make_features, moment, new_user, run_all

KINDS = {
    "a Postcondition alone": {"post": ["exit_zero: gate:lint"]},
    "a Worker that does nothing": {"worker": {"prompt": "prompt.md"}, "post": ["no_commit"]},
}


def cost_per_step(count, step):
    """From the end of the first Step, so that starting up does not flatter the longer Flow."""
    with new_user("true") as user:
        (name,) = make_features(user, 1, [{"name": f"s{number}", **step} for number in range(count)])
        run_all(user, [name])
        ends = [moment(event) for event in user.events(name) if event["type"] == "step_advanced"]
    return (ends[-1] - ends[0]) / (count - 1)


def main():
    for kind, step in KINDS.items():
        short, long = cost_per_step(40, step), cost_per_step(400, step)
        compare(f"{kind}, {long * 1000:.1f} ms a Step beside {short * 1000:.1f} ms", long / short, 1.3)


if __name__ == "__main__":
    main()
