#!/usr/bin/env python3
"""Opens pages of `ptxi view` in headless Chromium, and uses them as a person would."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path
from typing import Any

from browser import CHROMIUM, Browser

HERE = Path(__file__).resolve().parent
SAMPLES = HERE.parent.parent / "samples"
SKIPPED = 77


def contrast(first: str, second: str) -> float:
    """Of two colours such as #1b2028, as WCAG defines it."""
    def luminance(colour: str) -> float:
        channels = [int(colour[at:at + 2], 16) / 255 for at in (1, 3, 5)]
        linear = [each / 12.92 if each <= 0.04045 else float(((each + 0.055) / 1.055) ** 2.4) for each in channels]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    darker, lighter = sorted(map(luminance, (first, second)))
    return (lighter + 0.05) / (darker + 0.05)


class PageTest(unittest.TestCase):
    ptxi: Path
    folder: Path
    browser: Browser

    def call(self, *arguments: object) -> None:
        done = subprocess.run([self.ptxi, *map(str, arguments)], cwd=self.folder, capture_output=True, check=False)
        self.assertIn(done.returncode, (0, 1), done.stderr)

    def open(self, scheme: str = "light") -> None:
        self.browser.open((self.folder / "page.html").as_uri(), scheme=scheme)

    def draw(self, kernel: Path, *options: object, view: tuple[str, ...] = ()) -> None:
        self.call("run", kernel, *options, "--trace", "page.jsonl.zst")
        self.call("view", "page.jsonl.zst", *view)
        self.open()

    def value(self, script: str) -> Any:
        return self.browser.value(script)

    def texts(self, selector: str) -> list[str]:
        return list(self.value(f"Array.from(document.querySelectorAll({selector!r}), (each) => each.textContent)"))

    def text(self, selector: str) -> str:
        return "\n".join(self.texts(selector))

    def click(self, selector: str, index: int = 0) -> None:
        box = self.value(f"document.querySelectorAll({selector!r})[{index}].getBoundingClientRect().toJSON()")
        self.browser.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def point_of(self, text: str, lane: int, warp: int = 0) -> tuple[float, float]:
        """Where the first step is drawn whose instruction begins so."""
        x, y = self.value(f"""(() => {{
            const strip = page.traces[0].strips.find((each) => each.warp === {warp});
            const column = strip.instruction.findIndex((_, at) => strip.instructionAt(at).text.startsWith({text!r}));
            const {{ viewport }} = page;
            const view = scroller.getBoundingClientRect();
            return [view.left + viewport.xOf(strip, column) + viewport.scale / 2,
                    view.top + viewport.yOf(strip, {lane} + 0.5)];
        }})()""")
        return x, y

    def pin(self, text: str, lane: int, warp: int = 0) -> None:
        self.browser.click(*self.point_of(text, lane, warp))

    def colour_at(self, text: str, lane: int, warp: int = 0) -> str:
        x, y = self.point_of(text, lane, warp)
        return str(self.value(f"""(() => {{
            const view = canvas.getBoundingClientRect();
            const [drawn] = new Uint32Array(
                canvas.getContext("2d").getImageData({x} - view.left, {y} - view.top, 1, 1).data.buffer);
            return ["compute", "global", "shared", "guarded", "apart", "waiting", "error"].find(
                (name) => page.theme.pixel(name) === drawn);
        }})()"""))

    def pinned(self) -> str:
        return self.text("#inspector .instruction")


class Stories(PageTest):
    def test_one_click_leads_to_each_access_of_a_race(self) -> None:
        self.draw(HERE / "race.ptx")
        cards = self.texts(".place")
        self.assertIn("Earlier store of word+0 by thread 0 (warp 0)", cards[0])
        self.assertIn("Later load of word+0 by threads 60-63 (warp 1)", cards[1])
        for index, (instruction, lanes) in enumerate([("@first st", ["0"]), ("@loads ld", ["28", "29", "30", "31"])]):
            self.click(".place", index)
            self.assertTrue(self.pinned().startswith(instruction))
            self.assertIn(instruction, self.text("#ptx .row.chosen"))
            self.assertEqual(self.texts("th.racing"), lanes)
        self.assertEqual([self.colour_at("@loads ld", lane, 1) for lane in (10, 30)], ["guarded", "error"])

    def test_findings_and_their_places_are_reached_by_keyboard(self) -> None:
        self.draw(HERE / "race.ptx")
        self.browser.press("Escape", "n", "1")
        self.assertTrue(self.pinned().startswith("@first st"))
        self.browser.press("2", "ArrowRight")
        self.assertTrue(self.pinned().startswith("ld.param"))

    def test_a_hang_shows_who_waits_for_whom_even_if_the_page_is_narrowed(self) -> None:
        for view in ((), ("--events", "step"), ("--warps", "1")):
            self.draw(HERE / "hang.ptx", view=view)
            cards = self.texts(".place")
            self.assertIn("Warp 1: lanes 0-31 wait at barrier 1 for warp 0", cards[1])
            self.click(".place", 1)
            self.assertEqual(self.pinned(), "bar.sync 1;")
            self.assertIn("for warp 0", self.text("#inspector .state"))

    def test_a_witness_shows_its_choices(self) -> None:
        self.draw(SAMPLES / "questions/fences.ptx", "--replay", "v1,read@1.1=1")
        self.assertIn("differs from the usual schedule in 1 choice", self.text("#stories"))
        self.click(".place")
        self.assertTrue(self.pinned().startswith("ld."))

    def test_a_difference_shows_both_sides(self) -> None:
        changed = (SAMPLES / "warp_scan.ptx").read_text().replace("distance, 1;", "distance, 2;", 1)
        (self.folder / "changed.ptx").write_text(changed)
        self.call("run", SAMPLES / "warp_scan.ptx", "--trace", "a.jsonl")
        self.call("run", "changed.ptx", "--trace", "b.jsonl.zst")
        self.call("diff", "a.jsonl", "b.jsonl.zst", "--page", "page.html")
        self.open()
        for index in (0, 1):
            self.click(".place", index)
            self.assertEqual(self.pinned(), f"mov.u32 distance, {index + 1};")
        self.assertEqual(self.texts("tr.own td.differs"), ["1 0x00000001", "2 0x00000002"])


class Steps(PageTest):
    def test_lanes_have_the_colour_of_what_they_do(self) -> None:
        self.draw(HERE / "everything.ptx")
        cells = [("mul.f32", 9), ("mov.u64 text", 9), ("@first add", 9), ("st.global", 9)]
        self.assertEqual([self.colour_at(*cell) for cell in cells], ["compute", "apart", "guarded", "global"])
        self.browser.point(*self.point_of("mul.f32", 3))
        self.assertIn("-1.5", self.text("#tooltip"))

    def test_a_step_shows_its_banks_or_sectors(self) -> None:
        self.draw(HERE / "race.ptx")
        self.pin("st.shared.u32 [value]", 5)
        self.assertIn("32-way bank conflict", self.text("#inspector .access"))
        self.assertEqual(len(self.texts(".banks .conflicting")), 32)
        self.pin("st.global", 5)
        self.assertIn("4 sectors", self.text("#inspector .access"))

    def test_floats_that_differ_look_different_and_can_be_copied(self) -> None:
        self.draw(HERE / "race.ptx")
        self.pin("add.f32", 0)
        self.assertEqual(len({cell.split()[0] for cell in self.texts(".values td")}), 32)
        self.value("addEventListener('copy', (event) => (window.copied = event.clipboardData.getData('text/plain')))")
        self.click(".copy")
        self.assertEqual(self.value("copied").splitlines()[:2], ["lane\tthird", "0\t0.33333334 (0x3eaaaaab)"])

    def test_asynchronous_work_leads_to_its_wait(self) -> None:
        self.draw(SAMPLES / "tensor_copy.ptx", "--launch", SAMPLES / "tensor_copy.json")
        self.pin("@first cp", 0)
        self.assertIn("cp.async.bulk.tensor → full+0 is issued", self.text("#inspector li"))
        self.click("#inspector .link")
        self.assertTrue(self.pinned().startswith("mbarrier.try_wait"))

    def test_the_source_stands_beside_the_ptx_and_can_be_searched(self) -> None:
        (self.folder / "k.cu").write_text("__global__ void k(int) {\n  int needle = threadIdx.x;\n}\n")
        (self.folder / "k.ptx").write_text("""
            .version 8.3\n.target sm_90\n.address_size 64\n.file 1 "k.cu"
            .entry _Z1ki() {\n.reg .u32 x;\n.loc 1 2 3\nmov.u32 x, %tid.x;\nret;\n}""")
        self.draw(Path("k.ptx"))
        self.assertEqual(self.text("#kernel"), "k(int)")
        self.pin("mov", 0)
        self.assertIn("int needle", self.text("#source .row.chosen"))
        self.browser.press("/", *"needle")
        self.assertEqual((self.text("#matches"), self.text("#source .match")), ("1 of 1", "needle"))

    def test_markup_in_names_comments_and_printed_text_stays_text(self) -> None:
        name = "<img src=x>&amp;.ptx"
        shutil.copy(HERE / "everything.ptx", self.folder / name)
        self.draw(Path(name))
        self.pin("call (count)", 0)
        self.assertIn('prints "</script><img src=x>', self.text("#inspector"))
        self.assertIn(name, self.text("#ptx h2"))
        self.browser.press("/", *"injected")
        self.assertIn("</script><!-- <script>", self.text("#ptx .row.chosen"))
        self.assertEqual(self.value("[document.title, document.images.length, document.scripts.length]"),
                         ["everything - ptxi trace", 0, 2])


class Views(PageTest):
    def test_zooming_keeps_the_pinned_step_in_view_of_a_long_trace(self) -> None:
        self.draw(HERE / "long_loop.ptx")
        self.assertGreaterEqual(self.value("page.traces[0].stepsDrawn"), 100_000)
        view = self.value("scroller.getBoundingClientRect().toJSON()")
        self.browser.click(view["x"] + 0.8 * view["width"], view["y"] + 50)
        start = time.monotonic()
        for _ in range(20):
            self.browser.press("+")
            self.assertTrue(0 < self.value("page.viewport.xOf(page.pinned.strip, page.pinned.column)") < view["width"])
        print(f"{(time.monotonic() - start) * 50:.0f} ms for each zoom of 100,000 steps")
        self.assertGreater(self.value("page.viewport.scale"), 5)
        self.assertLess(self.value("document.querySelectorAll('*').length"), 1000)

    def test_the_address_keeps_the_view_and_back_restores_it(self) -> None:
        self.draw(HERE / "long_loop.ptx")
        self.browser.press("ArrowRight", "ArrowRight", *"+" * 8)
        self.value("order.focus()")
        self.browser.press("ArrowDown")
        described = self.value("JSON.stringify(page.describe())")
        self.assertEqual(json.loads(described)["order"], "run")

        self.browser.press("0")  # A key works after the menu was used.
        self.assertEqual(self.value("page.describe().zoom"), "fit")
        self.browser.back()
        self.assertEqual(self.value("JSON.stringify(page.describe())"), described)
        self.browser.open(self.value("location.href"))
        self.assertEqual(self.value("JSON.stringify(page.describe())"), described)

    def test_text_has_enough_contrast_in_both_themes(self) -> None:
        self.draw(HERE / "race.ptx")
        pairs = [(ink, ground) for ink in ("ink", "faint", "error", "warning", "note", "keyword", "number")
                 for ground in ("ground", "panel")] + [("on-waiting", "waiting"), ("ink", "chosen"), ("ink", "match")]
        for scheme in ("light", "dark"):
            self.open(scheme)
            self.assertEqual(self.value("page.theme.isDark"), scheme == "dark")
            for pair in pairs:
                colours = self.value(f"{json.dumps(pair)}.map((name) => page.theme.colour(name))")
                self.assertGreaterEqual(contrast(*colours), 4.5, (scheme, pair))


if __name__ == "__main__":
    if not CHROMIUM:
        print("skipped, since chromium is not installed; './dev browser' installs it, or set PTXI_CHROMIUM")
        sys.exit(SKIPPED)
    PageTest.ptxi = Path(sys.argv.pop(1)).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        PageTest.folder = Path(scratch)
        PageTest.browser = Browser(PageTest.folder / "profile")
        try:
            unittest.main()
        finally:
            PageTest.browser.close()
