"""Which folder of the library may include which."""

import re
import unittest
from collections import Counter

from harness import ROOT

LIB = ROOT / "lib"

# These know nothing of flows, so every folder may use them.
PLUMBING = ["base", "platform"]
# Each may include only those before it.
INSIDE = [
    *PLUMBING,
    *("storage", "model", "state"),
    *("provenance/codec", "provenance/store", "provenance/query", "provenance/check"),
    "repair",
    *("engine/graph", "engine/commit", "engine/schedule", "engine/session", "engine/upkeep", "engine/observe"),
    "engine",
]
# These see the engine, and each other's components, only through the public headers. In a chain, each may include
# those before it.
OUTSIDE = [
    [
        *("expression", "records/model", "records/paths", "records/time", "records/patterns", "records/formats"),
        *("records/schema", "records/avro", "records/steps", "records/operations"),
    ],
    ["script"],
    ["expression", "processors", "connectors/file"],
    ["expression", "processors", "connectors/common", "connectors/net"],
    ["expression", "processors", "connectors/common", "connectors/http", "connectors/otlp"],
    ["expression", "processors", "connectors/common", "connectors/http", "connectors/s3"],
    ["expression", "processors", "connectors/common", "connectors/sql"],
    ["expression", "processors", "connectors/common", "connectors/http", "connectors/registry"],
    ["kit"],
    ["connectors/kafka"],
    ["connectors/zookeeper"],
    ["config"],
    ["flows/model", "flows/types", "flows/optional", "flows/load", "flows/reference"],
    ["report", "monitor"],
    ["testing"],
]
ALLOWED = {
    folder: chain[: place + 1]
    for chain in (INSIDE, *([*PLUMBING, *chain] for chain in OUTSIDE))
    for place, folder in enumerate(chain)
}


def includes(folder, opening):
    return [
        (path, name)
        for path in folder.rglob("*.[ch]pp")
        for name in re.findall(rf'^#include {opening}(.*)[>"]', path.read_text(), re.MULTILINE)
    ]


def classes_in(folder):
    """The full names of the classes that are defined directly in a named namespace."""
    for path in folder.rglob("*.[ch]pp"):
        namespaces = []
        # A namespace with one declaration has no closing comment.
        for line in re.sub(r"namespace \w+ \{\n.*\n\}\n", "", path.read_text()).splitlines():
            if opened := re.fullmatch(r"(?:inline )?namespace ?(\S*) \{", line):
                namespaces.append(opened[1])
            elif re.fullmatch(r"\}  // namespace.*", line):
                namespaces.pop()
            elif (defined := re.match(r"(?:class|struct|enum class) ([\w:]+) [^;]*\{", line)) and all(namespaces):
                yield "::".join([*namespaces, defined[1]])


def layer_of(path):
    return max((folder for folder in ALLOWED if path.is_relative_to(LIB / folder)), key=len)


class LayersTest(unittest.TestCase):
    def test_each_folder_includes_only_the_layers_before_it(self):
        found = includes(LIB, '"')
        self.assertCountEqual({layer_of(path) for path in LIB.rglob("*.[ch]pp")}, ALLOWED)
        self.assertEqual([pair for pair in found if layer_of(LIB / pair[1]) not in ALLOWED[layer_of(pair[0])]], [])

    def test_operations_are_written_as_a_host_would_write_steps(self):
        found = includes(LIB / "records/operations", '"')
        self.assertEqual([pair for pair in found if pair[1].startswith("records/steps/")], [])

    def test_no_two_files_define_a_class_of_one_name(self):
        """The linker would silently use the functions of one for both."""
        names = [name for folder in (LIB, ROOT / "include") for name in classes_in(folder)]
        self.assertIn("millrace::detail::Committer", names)
        self.assertEqual([name for name, count in Counter(names).items() if count > 1], [])

    def test_only_the_top_of_the_engine_knows_its_runtime(self):
        users = [path.name for path, name in includes(LIB, '"') if name == "engine/runtime.hpp"]
        self.assertCountEqual(users, ["engine.cpp", "runtime.cpp", "stopped_engine.cpp"])

    def test_public_headers_include_only_each_other_and_the_standard_library(self):
        found = includes(ROOT / "include", '[<"]')
        self.assertTrue(found)
        self.assertEqual([pair for pair in found if not re.fullmatch(r"millrace/.*\.hpp|[a-z_]+", pair[1])], [])


if __name__ == "__main__":
    unittest.main()
