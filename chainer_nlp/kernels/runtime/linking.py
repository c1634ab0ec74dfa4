"""Optimising a kernel once, as a whole.

Numba optimises each function several times, and makes machine code of it, and then does both again for each of its
callers. With helpers nested eight deep, that is half of all compilation.
"""

import gc
import types
from typing import Any

import llvmlite.binding as llvm
from numba.core import codegen, compiler, config


class _KernelLibrary(codegen.JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        """The kernels' loops have their own vectors and sums, so unrolling them would only take time."""
        options = llvm.create_pipeline_tuning_options(speed_level=min(int(config.OPT), 2))
        options.loop_vectorization = bool(config.LOOP_VECTORIZE)
        options.loop_unrolling = options.loop_interleaving = options.slp_vectorization = False
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class _HelperLibrary(_KernelLibrary):
    """It is only ever linked into kernels."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        """There is no machine code to give an environment to."""
        return types.SimpleNamespace(set_env=lambda *_: None) if self._finalized else self._codegen


class KernelCompiler(compiler.Compiler):
    library_class: Any = _KernelLibrary

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self.library_class(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        was_collecting = gc.isenabled()
        gc.disable()  # it would walk the growing code again and again, for a tenth of the time
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()


class HelperCompiler(KernelCompiler):
    library_class = _HelperLibrary
