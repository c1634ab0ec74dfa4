"""A training run's files: its destination, and the checkpoint from which it resumes."""

import dataclasses
import hashlib
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from chainer_nlp.errors import InputError
from chainer_nlp.store.model_file import (
    PathLike,
    StoredModel,
    blaming,
    check_destination,
    read_model,
    require,
    write_model,
)
from chainer_nlp.training.ranks import ranks
from chainer_nlp.training.settings import Settings, choose_settings

_FEWEST_EPOCHS, _MOST_EPOCHS = 6, 60


@dataclasses.dataclass
class Position:
    """How far a run has come. With the weights and the optimiser's state, all that resuming needs."""

    data: str = ""  # a digest of the corpus
    steps: int = 0
    epoch: int = 0  # epochs finished
    batch: int = 0  # batches finished in this epoch
    loss: float = 0.0  # summed over those batches
    words: int = 0

    def __post_init__(self) -> None:
        counts = self.steps, self.epoch, self.batch, self.words
        require(all(isinstance(count, int) and 0 <= count < 2**62 for count in counts) and math.isfinite(self.loss))


def checkpoint_of(path: PathLike) -> Path:
    return Path(f"{path}.checkpoint")


class Run:
    """Opened before any data is read, so that a bad destination, setting or device costs no time.

    Only rank 0 touches the files.
    """

    def __init__(
        self,
        task: str,
        architectures: Mapping[str, Mapping[str, Any]],
        options: Mapping[str, Any],
        path: PathLike | None = None,
        resume: bool = False,
        force: bool = False,
        device: str = "cpu",
    ) -> None:
        self.path, self.device = path, device
        self.checkpoint = None if path is None else checkpoint_of(path)
        self.position = Position()
        self.resumed: StoredModel | None = None
        if path is not None and ranks.rank == 0:
            check_destination(path)
            check_destination(checkpoint_of(path))
        if resume:
            self.settings = self._resume(task, architectures, options)
        else:
            self.settings = choose_settings(architectures, options)
            if not force and ranks.rank == 0:
                self._protect_unfinished_run()
        if device != "cpu":
            from chainer_nlp.training.devices import find_device

            find_device(device)

    def _resume(self, task: str, architectures: Mapping[str, Any], options: Mapping[str, Any]) -> Settings:
        def read() -> StoredModel:
            if self.checkpoint is None or not self.checkpoint.exists():
                raise InputError(f"{self.checkpoint or 'no path'}: there is no unfinished run to resume")
            return read_model(self.checkpoint, task)

        self.resumed = ranks.from_first(read)
        with blaming(str(self.checkpoint)):
            self.position = Position(**self.resumed.header["position"])
            saved = Settings(**self.resumed.header["settings"])
        choose_settings(architectures, {"arch": saved.arch, **options})  # refuses what a new run would
        settings = dataclasses.replace(saved, **options)
        for name in options.keys() - {"epochs"}:
            old, new = getattr(saved, name), getattr(settings, name)
            if old != new:
                raise InputError(f"{self.checkpoint}: this run has {name} {old}, and cannot resume with {new}")
        if (settings.epochs or 0) < self.position.epoch + (self.position.batch > 0):
            raise InputError(f"{self.checkpoint}: this run is already past epoch {settings.epochs}")
        return settings

    def _protect_unfinished_run(self) -> None:
        if self.checkpoint is None or not self.checkpoint.exists():
            return
        if read_model(self.checkpoint).header.get("position", {}).get("steps") != 0:
            raise InputError(f"{self.checkpoint}: holds an unfinished run; pass --resume, or --force to discard it")

    def use_data(self, *texts: Iterable[str]) -> None:
        """Note a fingerprint of all the data, which is blind to spacing."""
        total = hashlib.sha256()
        for lines in texts:
            for line in lines:
                total.update(f"{' '.join(line.split())}\n".encode(errors="surrogatepass"))
            total.update(b"\0")
        digest = total.hexdigest()
        ranks.check_alike(f"{digest} {self.settings}")
        if self.resumed is not None and digest != self.position.data:
            raise InputError(
                f"{self.checkpoint}: the data has changed since this run began; "
                "restore it, or start again with --force in place of --resume"
            )
        self.position.data = digest

    def settings_for(self, size: int, enough: int) -> Settings:
        """Fill in the settings that depend on a corpus's `size`: epochs to see about `enough` of it, and patience."""
        epochs = self.settings.epochs or min(max(round(enough / size), _FEWEST_EPOCHS), _MOST_EPOCHS)
        patience = max(4, epochs // 4) if self.settings.patience is None else self.settings.patience
        self.settings = dataclasses.replace(self.settings, epochs=epochs, patience=patience)
        return self.settings

    def resumed_model(self, model_class: Any) -> Any:
        """The checkpoint's model, with this run's settings; or None, if the run is new."""
        if self.resumed is None:
            return None
        with blaming(str(self.checkpoint)):
            model = model_class.from_stored(self.resumed)
        model.settings = self.settings
        return model

    def save_checkpoint(self, model: StoredModel, state: Mapping[str, np.ndarray]) -> None:
        if self.checkpoint is not None and ranks.rank == 0:
            header = {**model.header, "position": dataclasses.asdict(self.position)}
            write_model(self.checkpoint, StoredModel(model.task, header, {**model.arrays, **state}))

    def finish(self, model: StoredModel) -> None:
        if self.path is not None and ranks.rank == 0:
            write_model(self.path, model)
            checkpoint_of(self.path).unlink(missing_ok=True)
