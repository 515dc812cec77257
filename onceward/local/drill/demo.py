"""The demo: those of the drill's stories that have a scene, each with one fault, under the drill's judge."""

from collections.abc import Callable

from onceward.local.drill.judge import Case, judge
from onceward.local.drill.points import Point, Write
from onceward.local.drill.runner import Runner
from onceward.local.drill.story import Scene, Story
from onceward.local.drill.tags import Tags
from onceward.local.stack import Stack


def tell_all(stack: Stack, tags: Tags, say: Callable[[str], object]) -> dict[str, list[Case]]:
    """By scenario, in the order in which the app mounts them."""
    scenes = [(story, story.scene) for kit in stack.kits for story in kit.stories if story.scene]
    runner = Runner(stack, [story for story, _ in scenes], tags, lambda _: None)
    told: dict[str, list[Case]] = {}
    for scenario in stack.client("reader").call("GET", "health/onceward")["scenarios"]:
        if own := [(story, scene) for story, scene in scenes if story.scenario == scenario]:
            say(f"\n{scenario.title()}")
            told[scenario] = [case for story, scene in own for case in _tell(runner, story, scene, say)]
    judge(runner.cases, stack)
    return told


def _tell(runner: Runner, story: Story, scene: Scene, say: Callable[[str], object]) -> list[Case]:
    say(f"  {scene.told}")
    before = len(runner.cases)
    if scene.fault:
        runner.run([Point(story, scene.fault, Write(0, scene.write, scene.earlier))], runner.stack.kill_worker)
    else:
        runner.play(runner.case(story))
    last = runner.cases[-1]
    if scene.fault and not last.struck:
        last.stuck = f"never came to {scene.write}"
    say(f"    Stopped for a person: {last.stopped}." if last.stopped else f"    {(last.stuck or 'done').capitalize()}.")
    return runner.cases[before:]
