"""The training loop of every neural model, on Chainer's Trainer."""

import contextlib
import logging
import signal
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import chainer
import numpy as np

from chainer_nlp.errors import InputError
from chainer_nlp.functions import Noise
from chainer_nlp.kernels.backend import to_host
from chainer_nlp.links.weights import set_weights, weights_of
from chainer_nlp.store.model_file import blaming, require
from chainer_nlp.training.optimizer import FusedOptimizer
from chainer_nlp.training.progress import progress_bar
from chainer_nlp.training.ranks import ranks
from chainer_nlp.training.run import Run
from chainer_nlp.training.task import EpochCallback, Task

log = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 120  # within an epoch; there is also a checkpoint after each
_STEPS_FOR_ESTIMATE = 20


def fit(task: Task, run: Run, on_epoch: EpochCallback | None = None) -> None:
    """Train `task.model` from wherever `run` stands, and save it."""
    task.model.to_device(run.device)
    updater = _Updater(task, run, on_epoch)
    trainer = chainer.training.Trainer(updater, lambda _: updater.is_done(), out=".")

    def extend(action: Callable[[], None], when: Callable[[], bool]) -> None:
        trainer.extend(lambda _: action(), name=action.__name__, trigger=lambda _: when())

    with _interrupts_deferred() as interrupted, np.errstate(all="ignore"), chainer.using_config("type_check", False):
        extend(updater.estimate_time, when=lambda: len(updater.step_times) == _STEPS_FOR_ESTIMATE)
        extend(updater.end_epoch, when=lambda: run.position.batch == len(updater.batches))
        trainer.extend(lambda _: updater.save_or_stop(interrupted.is_set()), name="save_or_stop")
        try:
            updater.save()
            trainer.run(show_loop_exception_msg=False)
        except FloatingPointError as error:
            kept = f"; {run.checkpoint} holds the last good state" if run.checkpoint else ""
            where = f"epoch {run.position.epoch + 1}, step {run.position.steps + 1}"
            raise InputError(f"{where}: {error}; start again with a smaller --lr{kept}") from None
        if updater.best:
            log.info("Keeping epoch %d, which was best on the dev data.", updater.best_epoch())
            set_weights(task.model.network, updater.best)
            task.model.weights_changed()
        run.finish(task.model.stored())


class _Updater(chainer.training.Updater):
    def __init__(self, task: Task, run: Run, on_epoch: EpochCallback | None) -> None:
        self.task, self.run, self.position, self.on_epoch = task, run, run.position, on_epoch
        self.settings, self.network, self.history = task.model.settings, task.model.network, task.model.history
        self.optimizer = FusedOptimizer(
            self.settings.optimizer, self.settings.lr, self.settings.clip, self.settings.weight_decay
        ).setup(self.network)
        self.best: dict[str, np.ndarray] = {}  # the best epoch's weights, if that is the one to keep
        if run.resumed is not None:
            self._restore(run.resumed.arrays)
            log.info("Resuming in epoch %d, after step %d.", run.position.epoch + 1, run.position.steps)
        self.batches: list[np.ndarray] = []
        self.step_times: list[float] = []
        self.bar: Any = None
        self.exchanged_at = ranks.seconds, run.position.steps
        if ranks.size > 1:
            shares = ", ".join(str(len(part)) for part in np.array_split(range(self.settings.batch_size), ranks.size))
            log.info("%d ranks; their shares of each batch are %s.", ranks.size, shares)
        self.saved_at = self.began_at = time.monotonic()

    @property
    def iteration(self) -> int:
        return self.position.steps

    def get_all_optimizers(self) -> dict[str, FusedOptimizer]:
        return {"main": self.optimizer}

    def best_epoch(self) -> int:
        return max(self.history, key=self.task.merit)["epoch"]

    def is_done(self) -> bool:
        is_stale = bool(self.best) and self.position.epoch - self.best_epoch() >= self.settings.patience
        return is_stale or self.position.epoch >= self.settings.epochs

    def update(self) -> None:
        position, settings = self.position, self.settings
        if not self.batches:
            # Keyed by epoch, so that resuming needs no generator's state.
            self.batches = self.task.batches(np.random.default_rng([settings.seed, position.epoch + 1]))
            self.bar = progress_bar(len(self.batches), f"epoch {position.epoch + 1}", position.batch)
            self.began_at = time.monotonic()
            if position.batch >= len(self.batches):
                raise InputError(f"{self.run.checkpoint}: damaged: it stands past the end of an epoch")
        batch, start = self.batches[position.batch], time.monotonic()
        self.optimizer.lr = settings.rate_at(position.steps, len(self.batches) * settings.epochs)
        position.loss += self.optimizer.update(self._loss, ranks.share(batch), divisor=len(batch))
        self.task.model.weights_changed()
        position.words += self.task.words(batch)
        position.steps += 1
        position.batch += 1
        self.bar.update()
        if len(self.step_times) <= _STEPS_FOR_ESTIMATE:
            self.step_times.append(time.monotonic() - start)

    def _loss(self, share: np.ndarray) -> Any:
        noise = Noise(self.settings.dropout, self.settings.seed, self.position.steps, share)
        return self.task.loss(share, noise) if len(share) else None

    def estimate_time(self) -> None:
        steps = len(self.batches) * self.settings.epochs - self.position.steps
        seconds = steps * np.mean(sorted(self.step_times)[:-2])  # the slowest may have been compiling
        shown = f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} minutes"
        log.info("At this rate, training to epoch %d will take about %s.", self.settings.epochs, shown)

    def end_epoch(self) -> None:
        position, seconds = self.position, time.monotonic() - self.began_at
        self.bar.close()
        self._check_weights()
        on_dev = ranks.from_first(self.task.dev_figures)
        figures = {"loss": position.loss / position.words, **on_dev}
        position.epoch, position.batch, position.loss, position.words = position.epoch + 1, 0, 0.0, 0
        self.batches, self.task.carried = [], []
        self.history.append({"epoch": position.epoch, **figures})
        if on_dev and self.settings.patience and self.best_epoch() == position.epoch:
            self.best = {name: array.copy() for name, array in weights_of(self.network).items()}
        self._write()
        shown = "  ".join(f"{name.replace('_', ' ')} {value:.3f}" for name, value in figures.items())
        log.info(
            "epoch %d/%d  %s  %.1f s%s", position.epoch, self.settings.epochs, shown, seconds, self._exchange_cost()
        )
        if self.on_epoch is not None and ranks.rank == 0:
            self.on_epoch(self.task.model, self.history[-1])

    def _exchange_cost(self) -> str:
        (seconds, steps), self.exchanged_at = self.exchanged_at, (ranks.seconds, self.position.steps)
        cost = 1000 * (ranks.seconds - seconds) / max(1, self.position.steps - steps)
        return f"  communication {cost:.2f} ms a step" if ranks.size > 1 else ""

    def save_or_stop(self, interrupted: bool) -> None:
        """Each rank has a clock and signals of its own, so they vote."""
        votes = np.array([time.monotonic() > self.saved_at + CHECKPOINT_SECONDS, interrupted], int)
        is_due, must_stop = ranks.sum(votes)
        if is_due or must_stop:
            self.save()
        if must_stop:
            path = self.run.checkpoint
            raise KeyboardInterrupt(f"the run is saved in {path}; pass --resume to go on" if path else "")

    def save(self) -> None:
        self._check_weights()
        self._write()

    def _write(self) -> None:
        if self.run.checkpoint is not None:
            carried = zip(*filter(None, ranks.gather(list(map(to_host, self.task.carried)))), strict=True)
            groups = {
                "optimizer": self.optimizer.state,
                "best": self.best,
                "carried": dict(enumerate(map(np.concatenate, carried))),
            }
            state = {f"{group}/{name}": to_host(x) for group, arrays in groups.items() for name, x in arrays.items()}
            self.run.save_checkpoint(self.task.model.stored(), state)
        self.saved_at = time.monotonic()

    def _restore(self, arrays: dict[str, np.ndarray]) -> None:
        def group(prefix: str) -> dict[str, np.ndarray]:
            return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}

        self.optimizer.t, self.best, xp = self.position.steps, group("best/"), self.network.xp
        self.task.carried = [xp.asarray(ranks.share(array)) for array in group("carried/").values()]
        with blaming(str(self.run.checkpoint)):
            require(isinstance(self.history, list))
            require([row["epoch"] for row in self.history] == list(range(1, min(self.position.epoch, 10**7) + 1)))
            if self.best:
                self.best_epoch()
            for name, state in self.optimizer.state.items():
                require(arrays[f"optimizer/{name}"].shape == state.shape)
                state[...] = xp.asarray(arrays[f"optimizer/{name}"])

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
