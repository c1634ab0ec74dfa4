"""The training loop of every neural model, on Chainer's Trainer."""

import contextlib
import hashlib
import logging
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol, TypeAlias

import chainer
import numpy as np

from chainer_nlp.errors import InputError
from chainer_nlp.kernels.backend import to_host
from chainer_nlp.store.model_file import blaming
from chainer_nlp.training.devices import find_device
from chainer_nlp.training.optimizer import FusedOptimizer
from chainer_nlp.training.progress import progress_bar
from chainer_nlp.training.run import Run

log = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 120  # within an epoch; there is also a checkpoint after each
Figures: TypeAlias = dict[str, float]
EpochCallback: TypeAlias = Callable[[Any, Figures], None]


class Task(Protocol):
    """A model together with its data."""

    model: Any  # the object that users load: it has `network`, `history` and `stored()`

    def batches(self, rng: np.random.Generator) -> list[np.ndarray]: ...

    def loss(self, batch: np.ndarray) -> chainer.Variable:
        """Summed over the batch."""

    def words(self, batch: np.ndarray) -> int: ...

    def dev_figures(self) -> Figures: ...


def digest(*texts: Iterable[str]) -> str:
    """A fingerprint of some lists of lines, blind to their spacing."""
    total = hashlib.sha256()
    for lines in texts:
        for line in lines:
            total.update(f"{' '.join(line.split())}\n".encode(errors="surrogatepass"))
        total.update(b"\0")
    return total.hexdigest()


def fit(task: Task, run: Run, device: str = "cpu", on_epoch: EpochCallback | None = None) -> None:
    """Train `task.model` from wherever `run` stands, and save it."""
    task.model.network.to_device(find_device(device))
    updater = _Updater(task, run, on_epoch)
    trainer = chainer.training.Trainer(updater, lambda _: run.position.epoch >= run.settings.epochs, out=".")

    def extend(action: Callable[[], None], when: Callable[[], bool]) -> None:
        trainer.extend(lambda _: action(), name=action.__name__, trigger=lambda _: when())

    with (
        _interrupts_deferred() as interrupted,
        np.errstate(all="ignore"),
        chainer.using_config("type_check", False),
    ):
        extend(updater.end_epoch, when=lambda: run.position.batch == len(updater.batches))
        extend(updater.save, when=lambda: time.monotonic() > updater.saved_at + CHECKPOINT_SECONDS)
        extend(updater.stop, when=interrupted.is_set)
        try:
            updater.save()
            trainer.run(show_loop_exception_msg=False)
        except FloatingPointError as error:
            kept = f"; {run.checkpoint} holds the last good state" if run.checkpoint else ""
            where = f"epoch {run.position.epoch + 1}, step {run.position.steps + 1}"
            raise InputError(f"{where}: {error}; start again with a smaller --lr{kept}") from None
        run.finish(task.model.stored())


class _Updater(chainer.training.Updater):
    def __init__(self, task: Task, run: Run, on_epoch: EpochCallback | None) -> None:
        self.task, self.run, self.position, self.on_epoch = task, run, run.position, on_epoch
        settings, network = run.settings, task.model.network
        self.optimizer = FusedOptimizer(settings.optimizer, settings.lr, settings.clip).setup(network)
        if run.resumed is not None:
            self.optimizer.t = run.position.steps
            with blaming(str(run.checkpoint)):
                for name, state in self.optimizer.state.items():
                    state[...] = network.xp.asarray(run.resumed.arrays[f"optimizer/{name}"])
            log.info("Resuming in epoch %d, after step %d.", run.position.epoch + 1, run.position.steps)
        self.batches: list[np.ndarray] = []
        self.bar: Any = None
        self.saved_at = self.began_at = time.monotonic()

    @property
    def iteration(self) -> int:
        return self.position.steps

    def get_all_optimizers(self) -> dict[str, FusedOptimizer]:
        return {"main": self.optimizer}

    def update(self) -> None:
        position = self.position
        if not self.batches:
            # Keyed by epoch, so that resuming needs no generator's state.
            self.batches = self.task.batches(np.random.default_rng([self.run.settings.seed, position.epoch + 1]))
            self.bar = progress_bar(len(self.batches), f"epoch {position.epoch + 1}", position.batch)
            self.began_at = time.monotonic()
        batch = self.batches[position.batch]
        progress = (position.epoch + position.batch / len(self.batches)) / self.run.settings.epochs
        self.optimizer.lr = self.run.settings.rate_at(progress)
        position.loss += self.optimizer.update(self.task.loss, batch, divisor=len(batch))
        position.words += self.task.words(batch)
        position.steps += 1
        position.batch += 1
        self.bar.update()

    def end_epoch(self) -> None:
        position, seconds = self.position, time.monotonic() - self.began_at
        self.bar.close()
        self._check_weights()
        figures = {"loss": position.loss / position.words, **self.task.dev_figures()}
        position.epoch, position.batch, position.loss, position.words = position.epoch + 1, 0, 0.0, 0
        self.batches = []
        self.task.model.history.append({"epoch": position.epoch, **figures})
        self.save()
        shown = "  ".join(f"{name.replace('_', ' ')} {value:.3f}" for name, value in figures.items())
        log.info("epoch %d/%d  %s  %.1f s", position.epoch, self.run.settings.epochs, shown, seconds)
        if self.on_epoch is not None:
            self.on_epoch(self.task.model, self.task.model.history[-1])

    def save(self) -> None:
        self._check_weights()
        state = {f"optimizer/{name}": to_host(array) for name, array in self.optimizer.state.items()}
        self.run.save_checkpoint(self.task.model.stored(), state)
        self.saved_at = time.monotonic()

    def stop(self) -> None:
        self.save()
        path = self.run.checkpoint
        raise KeyboardInterrupt(f"the run is saved in {path}; pass --resume to go on" if path else "")

    def finalize(self) -> None:
        if self.bar is not None:
            self.bar.close()

    def _check_weights(self) -> None:
        network = self.task.model.network
        if not all(bool(network.xp.isfinite(parameter.array).all()) for parameter in network.params()):
            raise FloatingPointError("the weights are not finite")


@contextlib.contextmanager
def _interrupts_deferred() -> Iterator[threading.Event]:
    """Turn the first Ctrl-C into a flag, so that it cannot land in the middle of a step."""
    interrupted = threading.Event()
    usual = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(usual):
        yield interrupted
        return

    def defer(*_: Any) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, usual)

    signal.signal(signal.SIGINT, defer)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, usual)
