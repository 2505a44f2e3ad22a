"""Checks that the manual's links lead somewhere, its flags exist and its examples run."""

import functools
import os
import re
import subprocess
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pages import ASSAY, PAGES, ROOT, TUTORIAL, blocks_of, prose_of, run_examples

SOURCE_FOLDERS = ("cmake", "engine", "experiments", "gui", "resources", "tests")
SOURCE_SUFFIXES = (".cmake", ".cpp", ".h", ".py", ".pyi", ".toml")
FLAG = re.compile(r"(?<![\w-])--[a-z][\w-]*")
CODE_SPAN = re.compile(r"`([^`]+)`")


@functools.cache
def anchors_of(page: Path) -> set[str]:
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(link: str, start: Path) -> bool:
    name, _, anchor = link.partition("#")
    target = start.parent / name if name else start
    return target.exists() and (not anchor or anchor in anchors_of(target))


@functools.cache
def help_of(*command: str) -> str:
    return subprocess.check_output([ASSAY, *command, "--help"], text=True)


def commands() -> list[str]:
    return re.findall(r"(?m)^  (\w+)  ", help_of().partition("Subcommands:")[2])


def command_lines_of(page: Path) -> list[str]:
    """Those of all its shell blocks, run or not, and the code in its sentences."""
    shell = "".join(block.code for block in blocks_of(page) if block.language == "sh")
    spans = [span.replace("\n", " ") for span in CODE_SPAN.findall(prose_of(page))]
    return [*shell.replace("\\\n", " ").splitlines(), *spans]


def unknown_words_in(line: str) -> set[str]:
    """The flags, or the command, that `assay` lacks. Quoted text is some other program's."""
    line = re.sub(r"'[^']*'|\"[^\"]*\"", "", line)
    if call := re.search(r"(?:^\s*|bin/|^parallel )assay ([a-z]+)([^|;]*)", line):
        if call[1] not in commands():
            return {call[1]}
        return set(FLAG.findall(call[2])) - set(FLAG.findall(help_of(call[1])))
    if line.startswith(("--", "assay --")):
        every_help = help_of() + "".join(map(help_of, commands()))
        return set(FLAG.findall(line)) - set(FLAG.findall(every_help))
    return set()


class Text(unittest.TestCase):
    maxDiff = None

    def test_every_link_leads_to_a_file_and_a_heading(self) -> None:
        broken = [
            f"{page.relative_to(ROOT)}: {link}"
            for page in (*PAGES, *ROOT.glob("datasets/*/README.md"))
            for link in re.findall(r"\]\(([^)\s]+)\)", CODE_SPAN.sub("", prose_of(page)))
            if "://" not in link and not leads_somewhere(link, page)
        ]
        self.assertEqual(broken, [])

    def test_every_page_that_the_source_names_exists(self) -> None:
        broken = [
            f"{source.relative_to(ROOT)}: {link}"
            for folder in SOURCE_FOLDERS
            for source in (ROOT / folder).rglob("*")
            if source.suffix in SOURCE_SUFFIXES and source.is_file()
            for link in re.findall(r"docs/[a-z-]+\.md(?:#[\w-]+)?", source.read_text())
            if not leads_somewhere(link, ROOT / "README.md")
        ]
        self.assertEqual(broken, [])

    def test_the_readme_lists_every_page(self) -> None:
        readme = (ROOT / "README.md").read_text()
        names = [str(page.relative_to(ROOT)) for page in PAGES if page.name != "README.md"]
        self.assertEqual([name for name in names if f"({name})" not in readme], [])

    def test_every_command_and_flag_exists(self) -> None:
        unknown = [
            f"{page.relative_to(ROOT)}: {word} in {line}"
            for page in PAGES
            for line in command_lines_of(page)
            for word in unknown_words_in(line)
        ]
        self.assertEqual(unknown, [])

    def test_a_wrong_flag_or_link_is_noticed(self) -> None:
        self.assertEqual(unknown_words_in("assay cache t.csv --policy lru --export"), {"--export"})
        self.assertEqual(unknown_words_in("assay quantise m.onnx"), {"quantise"})
        self.assertEqual(unknown_words_in("--max-los 0.02"), {"--max-los"})
        self.assertFalse(leads_somewhere("cache.md#no-such-heading", TUTORIAL))

    def test_every_path_in_the_tree_that_a_page_names_exists(self) -> None:
        folders = "|".join((*SOURCE_FOLDERS, "datasets"))
        # One with a capital or a pattern in it stands for a name of the reader's.
        path = re.compile(rf"(?<!\S)(?:{folders})/[a-z0-9_./-]*(?!\S)")
        missing = [
            f"{page.relative_to(ROOT)}: {name}"
            for page in PAGES
            for line in command_lines_of(page)
            for name in path.findall(line)
            if not (ROOT / name).exists()
            # The layout table counts a public header as part of its engine folder.
            and not (ROOT / name.replace("engine/", "engine/include/assay/", 1)).exists()
        ]
        self.assertEqual(missing, [])


class Examples(unittest.TestCase):
    def test_every_example_runs(self) -> None:
        """ASSAY_PAGES="cache.md loss.md" runs only those pages'."""
        wanted = os.environ.get("ASSAY_PAGES", "").split()
        pages = [page for page in PAGES if page != TUTORIAL and (page.name in wanted or not wanted)]
        # Two at once, since much of each study runs on one thread.
        with ThreadPoolExecutor(2) as pool:
            failures = [failure for failure in pool.map(run_examples, pages) if failure]
        self.assertFalse(failures, "\n" + "\n".join(failures))


if __name__ == "__main__":
    unittest.main()
