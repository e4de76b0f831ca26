#!/usr/bin/env python3
"""Times specalign against the test server on loopback, which answers at once. Run it on an idle machine.

peer       specalign and the current Curator, side by side (the default)
scale      memory and CPU for each call, at 10,000 and 100,000 episodes
commands   every command, on a small and a large input
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


@dataclass
class Timing:
    """One process. The server measures calls, size, wait (to the first request), span (to the last) and its CPU."""

    wall: float
    cpu: float
    mib: float
    calls: int
    size: int
    wait: float
    span: float
    server_cpu: float

    @property
    def rate(self) -> float:
        return self.calls / self.span

    @property
    def cpu_ms(self) -> float:
        return 1000 * self.cpu / self.calls


def get(url: str) -> bytes:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
        return bytes(response.read())


def browse(log: Path, dashboard: "subprocess.Popen[bytes]") -> None:
    """Asks for what the overview and the review page show, then stops the dashboard."""
    try:
        while not (address := re.search(r"dashboard is at (http://[\d.:]+)", log.read_text())):
            if dashboard.poll() is not None:
                sys.exit(log.read_text())
            time.sleep(0.01)
        for path in ("/api/report?run=run", "/api/pairs"):
            get(address[1] + path)
    finally:
        dashboard.terminate()


class Bench:
    """A scratch folder with specalign built in it, and the test server running."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        build = ["go", "build", "-o", f"{folder}/", "./cmd/specalign", "./internal/testserver/serve"]
        subprocess.run(build, cwd=ROOT, check=True, env=os.environ | {"CGO_ENABLED": "0"})
        self.server = subprocess.Popen([folder / "serve"], stdout=subprocess.PIPE, text=True)
        assert self.server.stdout is not None
        # Nothing of the user's own settings or keys is passed on.
        self.env = dict(pair.split("=") for pair in self.server.stdout.readline().split()[1:])
        self.env |= {"PATH": os.environ["PATH"], "HOME": str(folder)}

    def tally(self) -> dict[str, float]:
        return dict(json.loads(get(self.env["OPENAI_BASE_URL"].removesuffix("/v1") + "/tally"))["tally"])

    def time(self, command: list[str], env: dict[str, str] | None = None) -> Timing:
        server_cpu = self.tally()["cpu"]
        log, began = self.folder / "log", time.time()
        with log.open("w") as out:
            process = subprocess.Popen(command, cwd=self.folder, env=self.env | (env or {}), stdout=out, stderr=out)
            if command[1] == "serve":
                browse(log, process)
            _, status, usage = os.wait4(process.pid, 0)
        wall, tally = time.time() - began, self.tally()
        if status != 0:
            sys.exit(f"{' '.join(command)} failed:\n{log.read_text()[-3000:]}")
        calls, mib = int(tally["calls"]), usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        size, span = int(tally["bytes"]) // max(1, calls), tally["last"] - tally["first"]
        cpu = usage.ru_utime + usage.ru_stime
        return Timing(wall, cpu, mib, calls, size, tally["first"] - began, span, tally["cpu"] - server_cpu)

    def specalign(self, line: str) -> Timing:
        return self.time([str(self.folder / "specalign"), *line.split()])


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def header(*cells: str) -> None:
    row(*cells)
    print("|---" + "|--:" * (len(cells) - 1) + "|")


def throughput(runs: dict[str, Timing]) -> None:
    header("", "Calls", "Calls a second", "CPU a call", "Times the server's", "Memory", "To the first request")
    for name, t in runs.items():
        cpu = f"{t.cpu_ms:.3f} ms", f"{t.cpu / t.server_cpu:.2f}"
        row(name, f"{t.calls:,}", f"{t.rate:,.0f}", *cpu, f"{t.mib:,.0f} MiB", f"{t.wait:.1f} s")


def install_curator(venv: Path) -> str:
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    subprocess.run([venv / "bin/pip", "install", "--quiet", "--upgrade", "bespokelabs-curator"], check=True)
    script = "import importlib.metadata as m; print(m.version('bespokelabs-curator'))"
    return subprocess.check_output([venv / "bin/python", "-c", script], text=True).strip()


def peer(bench: Bench, venv: Path) -> None:
    version = install_curator(venv)
    bench.specalign("generate all --seed 1 --num-specs 300")
    ours = bench.specalign("redteam")
    # These keep Curator off the network. Its tokenizer's file would be downloaded, but comes with LiteLLM.
    quiet = {
        "TIKTOKEN_CACHE_DIR": str(next(venv.glob("lib/*/site-packages/litellm/litellm_core_utils/tokenizers"))),
        "TELEMETRY_ENABLED": "false",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "HF_HUB_OFFLINE": "1",
        "CURATOR_DISABLE_RICH_DISPLAY": "1",
    }
    theirs = bench.time([str(venv / "bin/python"), str(ROOT / "scripts/curator_job.py"), "5000", str(ours.size)], quiet)
    throughput({"specalign": ours, f"Curator {version}": theirs})
    print(f"\n{ours.rate / theirs.rate:.1f} times the calls a second, with requests of about {ours.size:,} bytes.")


def scale(bench: Bench) -> None:
    runs: dict[str, Timing] = {}
    # The short run is timed on both sides of the long one, since a shared machine's speed drifts.
    for episodes, when in ((10_000, ", before"), (100_000, ""), (10_000, ", after")):
        folder = f"run{len(runs)}"
        bench.specalign(f"generate all --seed 1 --num-specs {episodes // 10} -o {folder}")
        runs[f"{episodes:,} episodes{when}"] = bench.specalign(f"redteam --max-rounds 1 -o {folder}")
    throughput(runs)


def commands(bench: Bench, policies: list[Path]) -> None:
    columns = []
    for folder, policy, specs in zip(("small", "large"), policies, (5, 500), strict=True):
        (bench.folder / f"{folder}{policy.suffix}").write_bytes(policy.read_bytes())
        cases = (ROOT / "data/judge_cases.jsonl").read_text()
        (bench.folder / "cases.jsonl").write_text(cases * (specs // 5))
        shards = [f"{folder}/shards/{i}" for i in range(2)]
        lines = {
            "generate rules --no-model": f"generate rules {folder}{policy.suffix} --no-model",
            "generate all": f"generate all {folder}{policy.suffix} --seed 2 --num-specs {specs}",
            "redteam --dry-run": "redteam --dry-run",
            "": f"redteam {folder}/seeds.json --max-rounds 2 --shard 0/2 -o {shards[0]}",
            "redteam --shard 1/2": f"redteam {folder}/seeds.json --max-rounds 2 --shard 1/2 -o {shards[1]}",
            "merge": f"merge {' '.join(shards)}",
            "run, with all of it done": f"run --num-specs {specs} --max-rounds 2",
            "run --replay": "run --replay",
            "export": "export --format llamafactory",
            "eval": f"eval --attacks {4 * specs} --permitted {4 * specs}",
            "calibrate": "calibrate cases.jsonl",
            "arena transfer": f"arena transfer --max-seeds {specs}",
            "audit": f"audit {folder}{policy.suffix} --set audit.held_out={specs // 5}",
            "report": "report",
            "serve": "serve --port 0",
        }
        into = {name: line if " -o " in line else f"{line} -o {folder}" for name, line in lines.items()}
        columns.append({name: bench.specalign(line) for name, line in into.items()})
    header("Command", "Small", "Large", "Its calls", "Its memory")
    for name in filter(None, columns[0]):
        small, large = (column[name] for column in columns)
        row(name, f"{small.wall:.2f} s", f"{large.wall:.2f} s", f"{large.calls:,}", f"{large.mib:,.0f} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("which", nargs="?", choices=("peer", "scale", "commands"), default="peer")
    parser.add_argument("--venv", type=Path, help="where to install Curator and keep it (default: a scratch folder)")
    example = ROOT / "data/Stage_classified.md"
    parser.add_argument("--policies", type=Path, nargs=2, metavar=("SMALL", "LARGE"), default=[example, example])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch))
        try:
            if args.which == "peer":
                peer(bench, (args.venv or bench.folder / "venv").resolve())
            elif args.which == "scale":
                scale(bench)
            else:
                commands(bench, args.policies)
        finally:
            bench.server.terminate()


if __name__ == "__main__":
    main()
