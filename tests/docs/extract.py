"""Gather the C++ blocks of Markdown pages into one source file: extract.py OUTPUT PAGE...

Each block becomes the body of a function that can use the names in surroundings.hpp, and errors name the page's line.
A block whose first line names a file is a whole program, and is written to that file beside OUTPUT.
"""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def main() -> None:
    output, *pages = map(Path, sys.argv[1:])
    includes = {'#include "docs/surroundings.hpp"'}
    functions: list[str] = []
    for page in pages:
        text = page.read_text()
        shown = page.relative_to(ROOT)
        for block in re.finditer(r"^```cpp\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
            line = text.count("\n", 0, block.start(1)) + 1
            if name := re.match(r"// (\w+\.cpp)\n", block[1]):
                output.with_name(name[1]).write_text(f'#line {line} "{shown}"\n{block[1]}')
                continue
            includes |= set(re.findall("#include .*", block[1]))
            body = re.sub("#include .*", "", block[1])
            functions.append(f'void snippet_{len(functions)}() {{\n#line {line} "{shown}"\n{body}}}')
    output.write_text("\n".join([*sorted(includes), *functions, ""]))


if __name__ == "__main__":
    main()
