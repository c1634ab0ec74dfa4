"""`make arm-check`: compile every kernel to 64-bit Arm machine code, which nothing here can run.

The argument types are those that the tests have left in the kernel cache, so a kernel that no test runs is an error.
"""

import importlib
import pickle
import pkgutil
import re
import sys

import llvmlite.binding as llvm

from chainer_nlp import kernels
from chainer_nlp.kernels.runtime import cache, compiler

FEATURES = ["+neon", "+dotprod"]


def kernels_as_for_arm():
    """By name. Each is declared as a helper, for which no machine code is made on this processor."""
    found = {}

    def declare(function):
        found[f"{function.__module__}.{function.__qualname__}"] = compiled = compiler.helper(function)
        return compiled

    compiler.kernel = declare
    compiler.FEATURES[:] = FEATURES
    for module in pkgutil.walk_packages(kernels.__path__, f"{kernels.__name__}."):
        importlib.import_module(module.name)
    kernels.products.choosing.agrees_with_float32 = lambda instruction: True
    return found


def signatures_of(name):
    """One for each narrow precision that it was used with, since those have instructions of their own."""
    entries = (
        pickle.loads(path.read_bytes()[cache._DIGEST_BYTES :]) for path in sorted(cache.FOLDER.glob(f"{name}-*"))
    )
    signatures = (entry[3] for entry in entries)
    return {frozenset(re.findall(r"Array\((u?int16|int8), [45]", repr(each))): each for each in signatures}.values()


def assembly_of(kernel, signature, machine):
    module = llvm.parse_assembly(str(kernel.get_compile_result(signature).library._final_module))
    module.triple = machine.triple
    module.data_layout = str(machine.target_data)
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=1))
    builder.getModulePassManager().run(module, builder)
    assert "llvm.x86." not in str(module)
    return machine.emit_assembly(module)


def main():
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple("aarch64-unknown-linux-gnu").create_target_machine(
        features=",".join(FEATURES), opt=1
    )
    found = kernels_as_for_arm()
    signatures = {name: signatures_of(name) for name in found}
    instructions = set()
    for name, kernel in found.items():
        for signature in signatures[name]:
            instructions.update(re.findall(r"^\t(\w+)", assembly_of(kernel, signature, machine), re.MULTILINE))
    if missing := [name for name in found if not signatures[name]]:
        sys.exit(f"No test has run {', '.join(missing)}. Run `make test` first.")
    assert {"fmla", "sdot"} <= instructions
    print(f"Compiled {len(found)} kernels for Arm, in {sum(map(len, signatures.values()))} forms.")


if __name__ == "__main__":
    main()
