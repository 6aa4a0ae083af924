"""Edits sources during builds, and races builds, and then holds the next builds to undisturbed ones.

Run `python -m tests.build.stress ROUNDS [SEED]`.
"""

import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.support.projects import Project, script_text

ARGUMENTS = ("target=x86", "cache=cache", "jniLibs")
TEXTS = [script_text(32, factor=factor) for factor in (2, 3, 4)]


class Stress:
    def __init__(self, folder, seed):
        self.chance, self.seen = random.Random(seed), Counter()
        self.project, judge = Project(folder / "project"), Project(folder / "judge")
        self.right_files = {}
        for text in TEXTS:
            judge.write("src/a.ll", text)
            started = time.monotonic()
            judge.build(*ARGUMENTS)
            self.duration = time.monotonic() - started
            self.right_files[text] = judge.files("librs.*")
        self.right_cache = judge.files(folder=judge.folder / "cache")
        self.built = None

    def begin(self):
        """Two texts for which every step must run."""
        shutil.rmtree(self.project.folder / "cache", ignore_errors=True)
        return self.chance.sample([text for text in TEXTS if text != self.built], 2)

    def start(self, src):
        return self.project.start("rsbuild", "build", f"src={src}", *ARGUMENTS)

    def finish(self, build):
        errors = build.communicate()[1]
        assert "Traceback" not in errors, errors
        return errors

    def check(self, src, text):
        """The next build must be right, and so must every entry that any later build could get from the cache."""
        self.project.write(f"{src}/a.ll", text)
        self.project.build(f"src={src}", *ARGUMENTS)
        self.built = text
        assert self.project.files("librs.*") == self.right_files[text]
        assert self.project.files(folder=self.project.folder / "cache").items() <= self.right_cache.items()

    def edit_during_a_build(self):
        texts = self.begin()
        self.project.write("src/a.ll", texts[0])
        build = self.start("src")
        pause = self.duration / self.chance.choice([2, 10, 50])
        while build.poll() is None:  # swaps back and forth, half of the time by a rename as editors do
            time.sleep(self.chance.uniform(0, 2 * pause))
            texts.reverse()
            if self.chance.random() < 0.5:
                self.project.write("src/a.ll", texts[0])
            else:
                self.project.write("saved", texts[0]).replace(self.project.src / "a.ll")
        self.seen["edits caught in the act"] += "changed during the build" in self.finish(build)
        self.check("src", self.chance.choice(texts))

    def race_two_builds(self):
        texts = dict(zip(("left", "right"), self.begin(), strict=True))
        builds = []
        for src, text in texts.items():
            self.project.write(f"{src}/a.ll", text)
            builds.append(self.start(src))
            time.sleep(self.chance.uniform(0, self.duration / 4))
        self.seen["races in which one waited"] += "Waiting" in "".join(map(self.finish, builds))
        assert [build.returncode for build in builds] == [0, 0]
        self.check(*self.chance.choice(list(texts.items())))


def stress(folder, rounds, seed):
    trial = Stress(folder, seed)
    for _ in range(rounds):
        trial.edit_during_a_build()
        trial.race_two_builds()
    return trial.seen


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        seen = stress(Path(scratch), int(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0)
    print(f"No build was wrong after {sys.argv[1]} disturbed builds and as many races.", dict(seen))
