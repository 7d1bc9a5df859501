"""Reads nvcc's output in the server: the PTX, and what ptxas recorded of the machine code."""

import os
import re
import struct
import unittest
from pathlib import Path

PROGRAM = Path(os.environ["BIN"], "spindrift-server").read_bytes()
PTX = [text.decode() for text in re.findall(rb"\.version \d+\.\d+\n\.target [^\0]*", PROGRAM)]
# CUB's kernels are left out, since the project's rules do not apply to them.
OURS = [text for text in PTX if "CudaKernel" in text]
EM_CUDA = 190
# The attribute in a cubin's .nv.info that gives a kernel's stack size, its callees included.
MIN_STACK_SIZE = 0x12


def string_at(table, offset):
    return table[offset:table.index(0, offset)].decode()


def sections_of(elf):
    (start,) = struct.unpack_from("<Q", elf, 0x28)
    size, count, names = struct.unpack_from("<HHH", elf, 0x3A)
    heads = [struct.unpack_from("<IIQQQQ", elf, start + i * size) for i in range(count)]
    contents = [bytes(elf[head[4]:head[4] + head[5]]) for head in heads]
    return {string_at(contents[names], head[0]): content for head, content in zip(heads, contents)}


def stacks():
    for found in re.finditer(b"\x7fELF\x02", PROGRAM):
        elf = memoryview(PROGRAM)[found.start():]
        if struct.unpack_from("<H", elf, 0x12)[0] != EM_CUDA:
            continue
        sections = sections_of(elf)
        info, at = sections.get(".nv.info", b""), 0
        while at < len(info):
            form, attribute, size = struct.unpack_from("<BBH", info, at)
            if attribute == MIN_STACK_SIZE:
                symbol, stack = struct.unpack_from("<II", info, at + 4)
                (name,) = struct.unpack_from("<I", sections[".symtab"], 24 * symbol)
                yield string_at(sections[".strtab"], name), stack
            at += 4 + (size if form == 4 else 0)


@unittest.skipUnless(OURS, "the build has no CUDA")
class CudaCode(unittest.TestCase):
    def test_no_kernel_needs_over_two_kilobytes_of_stack(self):
        by_kernel = dict(stacks())
        kernels = {name for text in OURS for name in re.findall(r"\.entry (\w+)", text)}
        self.assertLessEqual(kernels, by_kernel.keys())
        self.assertGreater(max(by_kernel.values()), 1000)
        self.assertEqual({name: size for name, size in by_kernel.items() if size > 2048}, {})

    def test_no_instruction_can_give_a_zero_another_sign_than_the_hosts(self):
        found = [line for text in OURS
                 for line in re.findall(r"\b(?:min|max|abs)\.\S*f\d\d\s[^;]*", text)]
        beside_a_constant_that_is_not_zero = re.compile(r", 0[fd](?![08]0+$)[0-9A-F]+$")
        self.assertEqual([line for line in found
                          if not beside_a_constant_that_is_not_zero.search(line)], [])


if __name__ == "__main__":
    unittest.main()
