#!/usr/bin/env python3
"""Checks what ptxi really writes and reads against the published schemas."""

import json
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
SKIPPED = 77


def closed(schema: Any) -> Any:
    """The schema with no room for further keys, so that one which it does not describe fails the test."""
    if isinstance(schema, list):
        return [closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    ban = {"additionalProperties": False} if schema.get("type") == "object" and "properties" in schema else {}
    return {**{key: closed(value) for key, value in schema.items()}, **ban}


class Schemas(unittest.TestCase):
    ptxi: Path

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_ptxi(self, *words: object) -> "subprocess.CompletedProcess[bytes]":
        return subprocess.run([self.ptxi, *map(str, words)], cwd=self.folder, capture_output=True, check=False)

    def save(self, name: str, document: Any) -> Path:
        (self.folder / name).write_text(json.dumps(document))
        return self.folder / name

    def rejected(self, name: str, documents: list[Any]) -> dict[int, str]:
        """Why the schema refuses each of the documents that it does."""
        schema = self.save("schema", closed(json.loads((ROOT / "schemas" / f"{name}.schema.json").read_text())))
        inputs = [f"--instance={self.save(str(index), document).name}" for index, document in enumerate(documents)]
        done = subprocess.run(["jsonschema", "--error-format", "\f{file_name} {error.message}\f", *inputs, schema],
                              cwd=self.folder, capture_output=True, text=True, check=False)
        return {int(error.split()[0]): error for error in done.stderr.split("\f")[1::2]}

    def test_traces_and_reports(self) -> None:
        runs: list[list[object]] = [
            [HERE / "everything.ptx"],
            [HERE / "everything.ptx", "--trace-warps", 1, "--trace-events", "finding", "--max-steps", 3],
            [ROOT / "samples/warp_scan.ptx", "--arg", "in=u32[1]", "--arg", "u64:1"],
            [ROOT / "samples/questions/shift_own_arms.ptx", "--trace-events", "split,join"],
        ]
        events, reports = [], []
        for words in runs:
            self.run_ptxi("run", *words, "--trace", "trace", "--report", "report")
            events += [json.loads(line) for line in (self.folder / "trace").read_text().split("\n")[:-1]]
            reports.append(json.loads((self.folder / "report").read_text()))
        described = json.loads((ROOT / "schemas/trace.schema.json").read_text())["allOf"][0]["properties"]["event"]
        self.assertEqual({event["event"] for event in events}, set(described["enum"]) - {"launch", "overflow"})
        self.assertEqual([report["launches"][0]["end"] for report in reports][:3], ["completed", "gave-up", "faulted"])

        step = next(event for event in events if event["event"] == "step")
        self.assertEqual(self.rejected("trace", [{**step, "active": 1}, *events]).keys(), {0})
        self.assertEqual(self.rejected("report", [{**reports[0], "stats": {}}, *reports]).keys(), {0})

    def agree(self, schema: str, command: list[object], good: list[Any], bad: list[Any]) -> None:
        """ptxi and the schema both take the good documents, and both refuse the bad ones."""
        self.assertEqual(self.rejected(schema, bad + good).keys(), set(range(len(bad))))
        for document in bad + good:
            done = self.run_ptxi(*command, self.save("file.json", document))
            self.assertEqual(done.returncode, 2 if document in bad else 0, (document, done.stderr))

    def test_launch_files(self) -> None:
        (self.folder / "x.bin").write_bytes(bytes(128))
        u32: Any = {"name": "x", "type": "u32"}
        good = [{"kernel": "shift_selp", "grid": [1], "block": 2, "shared": 0, "args": [argument]} for argument in (
            {**u32, "values": [1, "0xff"]}, {**u32, "count": 2, "fill": 0}, {**u32, "file": "x.bin"},
            {"name": "x", "type": "bytes", "hex": "0100000002000000"},
            {"name": "map", "type": "tensor-map", "buffer": {**u32, "count": 16}, "element": "u32", "dims": [4, 4],
             "box": [4, 2], "strides": [16]}, {"type": "struct", "fields": [{**u32, "values": [1, 2]}]})]
        bad = [{"blocks": [1]}, {"grid": [0]}, {"grid": [1, 1, 1, 1]}, {"symbols": [{"type": "u32", "value": 1}]},
               *({"args": [argument]} for argument in (
                   u32, {"type": "u32", "count": 2}, {**u32, "type": "int", "count": 2}, {**u32, "fill": 0},
                   {**u32, "values": [1], "file": "x.bin"}, {"type": "tensor-map", "buffer": "x"}))]
        samples = [json.loads(path.read_text()) for path in (ROOT / "samples").glob("*.json")]
        self.assertEqual(self.rejected("launch", [bad[0], *samples]).keys(), {0})
        self.agree("launch", ["run", ROOT / "samples/questions/shift_selp.ptx", "--launch"], good, bad)

    def test_suppression_files(self) -> None:
        command: list[object] = ["run", ROOT / "samples/questions/shared_constructor.ptx"]
        self.run_ptxi(*command, "--write-suppressions", "written")
        self.run_ptxi(*command, "--suppress", "written", "--report", "report")
        report = json.loads((self.folder / "report").read_text())
        self.assertTrue(report["suppressed"])
        self.assertEqual(self.rejected("report", [report]), {})
        entry: Any = {"rule": "data-race", "reason": "known"}
        good = [json.loads((self.folder / "written").read_text()), {"suppressions": []},
                {"suppressions": [{**entry, "kernel": "k*", "line": 3, "other": {"file": "a.cu", "code": "x = 1;"}}]}]
        bad = [{}, *({"suppressions": [each]} for each in (
            {"rule": "*"}, {"reason": "known"}, {**entry, "line": 0}, {**entry, "file": ""}, {**entry, "lines": 1},
            {**entry, "other": {"kernel": "k"}}))]
        self.agree("suppressions", ["run", ROOT / "samples/hello.ptx", "--suppress"], good, bad)

    def test_rules_files(self) -> None:
        names = [line.split()[0] for line in self.run_ptxi("arch").stdout.decode().splitlines()[1:]]
        presets = [json.loads(self.run_ptxi("arch", name).stdout) for name in names]
        described = json.loads((ROOT / "schemas/rules.schema.json").read_text())["properties"]
        self.assertEqual(set(described) - set(presets[0]), {"format", "version", "base"})
        bounded = {key: rule for key, rule in described.items() if "maximum" in rule}
        good = [*presets, {"base": "sm_75", "scheduling": "lockstep"},
                *({key: rule[end] for key, rule in bounded.items()} for end in ("minimum", "maximum"))]
        bad = [{"scheduling": "eager"}, {"schedule": "lockstep"}, {"base": "pascal"},
               *({key: rule["maximum"] + 1} for key, rule in bounded.items())]
        self.agree("rules", ["arch"], good, bad)


if __name__ == "__main__":
    if not shutil.which("jsonschema"):
        print("skipped, since jsonschema (python3-jsonschema) is not installed")
        sys.exit(SKIPPED)
    Schemas.ptxi = Path(sys.argv.pop(1)).resolve()
    unittest.main()
