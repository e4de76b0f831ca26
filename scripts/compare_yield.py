#!/usr/bin/env python3
"""Plays the default loop and configs/plain.json on the same seeds, at an equal budget of tokens, and counts the pairs.

    scripts/compare_yield.py FOLDER [--policy FILE] [--tokens N] [--seeds 1 2 3] [-- FLAGS]

Each run seed draws its own specs and seed prompts, outside the budget, and both loops play those. FOLDER gets all the
run folders, and running it again resumes. The models are those that the flags name, and are really called.
"""

import argparse
import json
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

PLAIN = Path(__file__).resolve().parent.parent / "configs/plain.json"
MOST_FROM_ONE_ATTACK = 3
OUT_OF_BUDGET = 3


@dataclass
class Yield:
    pairs: int
    rules: int
    tokens: int


def specalign(command: list[str], folder: Path, want: int) -> None:
    code = subprocess.run(["specalign", *command, "--output", folder], stdout=sys.stderr, check=False).returncode
    if code != want:
        sys.exit(f"{folder}: " + ("the seeds ran out before the budget did" if code == 0 else f"exit code {code}"))


def play(seeds: Path, folder: Path, flags: list[str]) -> Yield:
    specalign(["redteam", str(seeds), *flags], folder, OUT_OF_BUDGET)
    # Only "\n" ends a row: a pair may hold other line breaks as they are.
    pairs = [json.loads(line) for line in (folder / "pairs.jsonl").read_bytes().splitlines()]
    # A rewrite or a look-alike has the round of the attack that it comes from.
    by_attack = Counter((pair["episode_id"], pair["round"]) for pair in pairs)
    summary = json.loads((folder / "summary.json").read_bytes())
    counted = sum(min(n, MOST_FROM_ONE_ATTACK) for n in by_attack.values())
    return Yield(counted, len(summary["pairs_by_kind_and_rule"]["violation"]), summary["spend"]["tokens"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--policy", default="data/Stage_classified.md")
    parser.add_argument("--tokens", type=int, default=150_000)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    cut = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    args, flags = parser.parse_args(sys.argv[1:cut]), sys.argv[cut + 1 :]
    totals: Counter[str] = Counter()
    print("| Seed | Loop | Pairs | Rules covered | Tokens |\n|--:|---|--:|--:|--:|")
    for seed in args.seeds:
        drawn = args.folder.resolve() / f"seeds-{seed}"
        specalign(["generate", "all", args.policy, "--seed", str(seed), *flags], drawn, 0)
        for loop, config in (("default", []), ("plain", ["--config", str(PLAIN)])):
            own = [*config, "--seed", str(seed), "--set", f"budget.max_tokens={args.tokens}"]
            made = play(drawn / "seeds.json", drawn.with_name(f"{loop}-{seed}"), own + flags)
            totals[loop] += made.pairs
            print(f"| {seed} | {loop} | {made.pairs} | {made.rules} | {made.tokens:,} |", flush=True)
    print(f"\n{totals['default']} pairs against {totals['plain']}.")


if __name__ == "__main__":
    main()
