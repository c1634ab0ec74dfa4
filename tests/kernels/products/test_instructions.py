"""Each instruction that this processor has is run, and every other is compiled for a processor that has it."""

import llvmlite.binding as llvm
import numpy as np
import pytest
from llvmlite import ir

from chainer_nlp.kernels.products import choosing
from chainer_nlp.kernels.products.instructions import INSTRUCTIONS
from chainer_nlp.kernels.products.precisions import FLOAT32, INT16


def name_of(instruction):
    return "-".join([instruction.precision.name, instruction.name, *instruction.needs])


NARROW = [each for each in INSTRUCTIONS if each.precision != FLOAT32]


@pytest.mark.parametrize("instruction", [each for each in NARROW if each.is_available], ids=name_of)
def test_it_gives_numpys_products(instruction):
    assert choosing.agrees_with_float32(instruction)


@pytest.mark.parametrize("instruction", NARROW, ids=name_of)
def test_it_compiles_for_its_target(instruction):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    groups = ir.VectorType(ir.FloatType(), 32)
    module = ir.Module()
    function = ir.Function(module, ir.FunctionType(groups, [groups] * 3), "step")
    builder = ir.IRBuilder(function.append_basic_block())
    sums = instruction.step(builder, *function.args)
    builder.ret(instruction.widen(builder, sums, *function.args[1:]) if instruction.widen else sums)
    machine = "aarch64" if instruction.needs in [(), ("dotprod",)] else "x86_64"
    features = ",".join(f"+{feature}" for feature in instruction.needs)
    target = llvm.Target.from_triple(f"{machine}-unknown-linux-gnu").create_target_machine(features=features)
    assembly = target.emit_assembly(llvm.parse_assembly(str(module)))
    assert (instruction.name if instruction.needs else "ml") in assembly  # Arm's multiply-adds are mla and fmla


def test_an_instruction_that_disagrees_is_not_used(monkeypatch, caplog):
    portable = next(each for each in INSTRUCTIONS if each.precision == INT16 and each.is_portable)
    wrong = portable._replace(name="wrong", step=lambda builder, sums, x, w: portable.step(builder, sums, x, x))
    monkeypatch.setattr(choosing, "INSTRUCTIONS", [wrong, portable])
    assert choosing.instruction_for.__wrapped__(np.dtype(np.int16)) == portable
    assert "wrong disagree with float32" in caplog.text
