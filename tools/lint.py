"""Run the formatters, linters and type checkers over the project, or over the files named.

clang-tidy is slow, so it takes the sources in the batches of the unity build, and each clean result is remembered in
the user's cache directory. It holds while the tool's version, its configuration, the flags and the text of every
included file stay the same, in any checkout and for any preset.
"""

import argparse
import contextlib
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "millrace" / "lint"
CONFIGURATIONS = (ROOT / ".clang-tidy", ROOT / "tests/.clang-tidy")
CLANG_TIDY = "clang-tidy-22"
CLANG_FORMAT = "clang-format-19"
# What differs between presets, and the compiler's warnings, which the build itself checks.
IGNORED_FLAG = re.compile(r"-O.*|-g.*|-W.*|-ffile-prefix-map=.*|-DNDEBUG|-D_GLIBCXX_ASSERTIONS")


@dataclass(frozen=True)
class Unit:
    """A file that the compiler is given, the project's sources that it is or includes, and how it is compiled."""

    file: Path
    sources: tuple[Path, ...]
    compiler: str
    flags: tuple[str, ...]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def passes(*command: str | Path) -> bool:
    """Shows the command's output only if it fails, and in one piece, since several run at once."""
    result = subprocess.run(command, cwd=ROOT, check=False, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if result.returncode != 0:
        print(result.stdout.decode(errors="replace"), end="", flush=True)
    return result.returncode == 0


def project_files() -> list[Path]:
    names = output_of("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    return [ROOT / name for name in names if (ROOT / name).is_file()]


def is_shell_script(path: Path) -> bool:
    with path.open("rb") as file:
        return re.match(rb"#!.*\b(ba)?sh\b", file.readline(100)) is not None


def compiled_units(build: Path) -> dict[Path, Unit]:
    units: dict[Path, Unit] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        compiler, *arguments = shlex.split(entry["command"])
        flags = tuple(flag for flag in arguments[: arguments.index("-o")] if not IGNORED_FLAG.fullmatch(flag))
        file = Path(entry["file"]).resolve()
        names = re.findall(r'#include "(.*)"', file.read_text()) if file.parent.name == "Unity" else [file]
        unit = Unit(file, tuple((ROOT / name).resolve() for name in names), compiler, flags)
        units |= dict.fromkeys(unit.sources, unit)
    return units


@functools.cache
def digest_of(name: str) -> str:
    path = ROOT / name
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.exists() else ""


def portable(text: str) -> str:
    return re.sub(re.escape(str(ROOT)) + r"(/build/\w+)?/?", "", text)


def inputs_of(unit: Unit) -> dict[str, str]:
    rule = output_of(unit.compiler, *unit.flags, "-M", "-MT", "unit", unit.file)
    included = [Path(name) for name in shlex.split(rule.replace("\\\n", " "))[1:]]
    names = [portable(str(path)) for path in [*included, *CONFIGURATIONS] if path.parent.name != "Unity"]
    return {name: digest_of(name) for name in names}


def is_tidy(unit: Unit, version: str) -> bool:
    key = portable("\n".join([version, *unit.flags, *map(str, unit.sources)]))
    last_clean = CACHE / hashlib.sha256(key.encode()).hexdigest()
    with contextlib.suppress(FileNotFoundError, json.JSONDecodeError):
        if all(digest_of(name) == digest for name, digest in json.loads(last_clean.read_text()).items()):
            return True
    inputs = inputs_of(unit)
    print("clang-tidy", *(source.relative_to(ROOT) for source in unit.sources), flush=True)
    # A batch lies in the build directory, from where the tests' own configuration would not be found.
    own = [f"--config-file={CONFIGURATIONS[1]}"] if unit.sources[0].is_relative_to(ROOT / "tests") else []
    if not passes(CLANG_TIDY, "--quiet", *own, unit.file, "--", "-w", *unit.flags):
        return False
    last_clean.write_text(json.dumps(inputs))
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the directory with compile_commands.json")
    parser.add_argument("files", type=Path, nargs="*", help="a header is analysed with the sources that include it")
    arguments = parser.parse_args()
    files = [path.resolve() for path in arguments.files] or project_files()
    if missing := [str(path) for path in files if not path.is_file()]:
        parser.error(f"no such file: {', '.join(missing)}")

    results = []
    if code := [path for path in files if path.suffix in (".cpp", ".hpp", ".java")]:
        results.append(passes(CLANG_FORMAT, "--dry-run", "--Werror", *code))
    if scripts := [path for path in files if is_shell_script(path)]:
        results.append(passes("shellcheck", *scripts))
    if python := [path for path in files if path.suffix == ".py"]:
        results += [passes("ruff", "format", "--diff", *python), passes("ruff", "check", *python)]
        if typed := [path for path in python if not re.search(r"_test\.py$|/test_package/", str(path))]:
            results.append(passes("mypy", "--cache-dir", CACHE / "mypy", *typed))
    if web := [path for path in files if path.suffix in (".js", ".mjs")]:
        results.append(passes("eslint", "--config", "tools/web/eslint.config.js", *web))
        results.append(passes("tsc", "--project", "tools/web"))

    units = compiled_units(arguments.build)
    sources = [path for path in files if path.suffix == ".cpp"]
    for source in sources:
        if source not in units:
            print(f"{source}: no target compiles this file, so it cannot be analysed")
            results.append(False)
    CACHE.mkdir(parents=True, exist_ok=True)
    # The rest of the banner names this machine's processor.
    version = output_of(CLANG_TIDY, "--version").splitlines()[0]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        wanted = dict.fromkeys(units[path] for path in sources if path in units)
        results += pool.map(lambda unit: is_tidy(unit, version), wanted)

    print(f"lint: {len(files)} files, {'clean' if all(results) else 'FAILED'}")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
