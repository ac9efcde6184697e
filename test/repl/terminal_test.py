#!/usr/bin/env python3
"""Uses the REPL through a pseudo-terminal, as a person would. The environment variable PTXI names the program."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import tempfile
import termios
import time
import unittest
from pathlib import Path

README = Path(__file__).resolve().parents[2] / "README.md"
PROMPT = "ptxi> "
CONTINUATION = " ...> "
PATIENCE = 60
ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z@]|\r|\x07")
UP = "\x1b[A"


class Terminal:
    """A running REPL, and what it has shown since the last question."""

    def __init__(self, history: str = "", columns: int = 80) -> None:
        environment = {**os.environ, "TERM": "xterm", "LC_ALL": "C", "NO_COLOR": "1", "PTXI_HISTORY": history}
        environment["EDITRC"] = os.devnull
        self.pid, self.master = pty.fork()
        if self.pid == 0:
            fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("HHHH", 24, columns, 0, 0))
            os.execve(os.environ["PTXI"], ["ptxi", "repl", "--max-steps", "1e15"], environment)
        self.has_ended = False
        self.read_until(PROMPT)

    def send(self, keys: str) -> None:
        os.write(self.master, keys.encode())

    def read_until(self, *endings: str) -> str:
        shown = b""
        deadline = time.monotonic() + PATIENCE
        while not (text := ESCAPE.sub("", shown.decode(errors="replace"))).endswith(endings):
            if not select.select([self.master], [], [], max(0, deadline - time.monotonic()))[0]:
                raise AssertionError(f"waited for {endings}, and got {text!r}")
            shown += os.read(self.master, 65536)
        return text

    def enter(self, keys: str) -> str:
        """What follows the typed line, up to the next prompt."""
        self.send(keys + "\r")
        return self.read_until("\n" + PROMPT, "\n" + CONTINUATION).partition("\n")[2]

    def paste(self, text: str) -> str:
        self.send("\x1b[200~" + text.replace("\n", "\r") + "\x1b[201~")
        return self.read_until("\n" + PROMPT)

    def leave(self) -> int:
        self.send("\x04")
        self.has_ended = True
        return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])

    def close(self) -> None:
        if not self.has_ended:
            os.kill(self.pid, signal.SIGKILL)
            os.waitpid(self.pid, 0)
        os.close(self.master)


class TerminalTest(unittest.TestCase):
    def start(self, history: str = "", columns: int = 80) -> Terminal:
        terminal = Terminal(history, columns)
        self.addCleanup(terminal.close)
        return terminal

    def test_the_readme_shows_a_real_session(self) -> None:
        section = README.read_text(encoding="utf-8").partition("## The REPL")[2]
        transcript = section.split("```")[1].partition("\n")[2]
        typed = [line[len(PROMPT):] for line in transcript.splitlines() if line.startswith((PROMPT, CONTINUATION))]
        self.assertGreater(len(typed), 3)
        terminal = self.start()
        replayed = PROMPT + "".join(f"{line}\n{terminal.enter(line)}" for line in typed)
        self.assertEqual(replayed, transcript + PROMPT)

    def test_a_bracketed_paste_is_one_input_and_keeps_its_tabs(self) -> None:
        terminal = self.start()
        shown = terminal.paste("\tmov.u32\t%r1,\t%laneid;\n\n\tsetp.lt.u32\t%p1, %r1, 4;\n\tadd.u32\t%r1, %r1, 1;\n")
        self.assertIn("####.... ........", shown)
        self.assertEqual(len(re.findall(r"^%r1 ", shown, re.MULTILINE)), 1)
        terminal.enter(":undo")
        self.assertIn("nothing is named '%r1'", terminal.enter(":print %r1"))

    def test_typographic_quotes_arrive_in_any_locale(self) -> None:
        self.assertIn("lanes 0-31: 7", self.start().paste("asm(“mov.u32 %0, 7;”\n : “=r”(y));"))

    def test_a_paste_without_brackets_keeps_its_tabs(self) -> None:
        self.assertIn("lanes 0-31: 7", self.start().enter("\tmov.u32\tx,\t7;"))

    def test_an_open_scope_does_not_make_the_prompt_wait(self) -> None:
        terminal = self.start()
        self.assertEqual(terminal.enter('asm("{ .reg .b32 t;"'), CONTINUATION)
        self.assertEqual(terminal.enter(");"), PROMPT)

    def test_an_empty_line_ends_an_unfinished_input(self) -> None:
        terminal = self.start()
        self.assertEqual(terminal.enter("mov.u32 x, 1"), CONTINUATION)
        self.assertIn("error", terminal.enter(""))

    def test_a_command_without_its_colon_does_not_wait_for_more(self) -> None:
        self.assertIn("':help'", self.start().enter("help"))

    def test_ctrl_c_stops_a_runaway_loop_and_keeps_the_state(self) -> None:
        terminal = self.start()
        terminal.enter("mov.u64 n, 5;")
        terminal.send("again: add.u64 n, n, k; add.u64 n, n, 1; bra again;\r")
        terminal.read_until("using k = lane\n")
        terminal.send("\x03")
        self.assertIn("changed nothing", terminal.read_until("\n" + PROMPT))
        self.assertIn("lanes 0-31: 5", terminal.enter(":print n"))

    def test_ctrl_c_drops_what_was_typed_and_ctrl_d_leaves(self) -> None:
        terminal = self.start()
        terminal.enter('asm("mov.u32 %0, 1;"')
        time.sleep(0.5)
        terminal.send("\x03")
        terminal.read_until(PROMPT)
        self.assertEqual(terminal.enter(":threads"), "32\n" + PROMPT)
        self.assertEqual(terminal.leave(), 0)

    def test_completion(self) -> None:
        terminal = self.start()
        terminal.enter(":set velocity 3")
        for typed, completed in [
            (":thr", "eads "),
            (":print velo", "city "),
            ("shf", "\nshf  shfl\n" + PROMPT + "shf"),
            ("shfl.sy", "nc"),
            ("@p add.f32.ft", "z"),
            ('asm("mov.u32 %0, %%lanei', "d"),
        ]:
            with self.subTest(typed):
                terminal.send(typed + "\t")
                self.assertIn(typed + completed, terminal.read_until(typed + completed))
                terminal.enter("\x15")

    def test_history_outlives_the_session(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            first = self.start(f"{folder}/history")
            first.paste("mov.u32 x, 20;\nadd.u32 x, x, 1;")
            first.leave()
            second = self.start(f"{folder}/history")
            second.send(UP + "\r")
            self.assertIn("lanes 0-31: 21", second.read_until("\n" + PROMPT))

    def test_lines_fit_the_terminal(self) -> None:
        terminal = self.start(columns=40)
        terminal.enter(":set x u32 random(1)")
        lines = (terminal.enter("not.b32 y, x;") + "\n" + terminal.enter(":print y")).splitlines()
        self.assertGreater(len(lines), 16)
        self.assertLessEqual(max(map(len, lines)), 40)


if __name__ == "__main__":
    unittest.main()
