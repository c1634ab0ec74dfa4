"""A training run's files: its destination, and the checkpoint from which it resumes."""

import dataclasses
import hashlib
import logging
import math
from collections.abc import Iterable, Mapping
from typing import Any

from chainer_nlp.errors import InputError
from chainer_nlp.store.model_file import (
    PathLike,
    StoredModel,
    blaming,
    require,
)
from chainer_nlp.training.destination import Destination
from chainer_nlp.training.ranks import ranks
from chainer_nlp.training.settings import Settings, choose_settings

log = logging.getLogger(__name__)

_FEWEST_EPOCHS, _MOST_EPOCHS = 6, 60
_LEAST_PATIENCE = 4


@dataclasses.dataclass
class Position:
    """How far a run has come. With the weights and the optimiser's state, all that resuming needs."""

    data: str = ""  # a digest of the corpus
    steps: int = 0
    epoch: int = 0  # epochs finished
    batch: int = 0  # batches finished in this epoch
    loss: float = 0.0  # summed over those batches
    words: int = 0
    cooling_after: int = 0  # the epoch after which training went back to the best one, if it has

    def __post_init__(self) -> None:
        counts = self.steps, self.epoch, self.batch, self.words, self.cooling_after
        require(all(isinstance(count, int) and 0 <= count < 2**62 for count in counts) and math.isfinite(self.loss))


class Run:
    """Opened before any data is read, so that a bad destination, setting or device costs no time."""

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
        self.device = device
        self.given = set(options)
        self.position = Position()
        self.resumed: StoredModel | None = None
        if not resume:
            self.settings = choose_settings(architectures, options)
        if device != "cpu":
            from chainer_nlp.training.devices import find_device

            find_device(device)
        self.destination = Destination(path, resume, force)
        self.checkpoint = self.destination.checkpoint
        if resume:
            self.settings = self._resume(task, architectures, options)

    def _resume(self, task: str, architectures: Mapping[str, Any], options: Mapping[str, Any]) -> Settings:
        self.resumed = ranks.from_first(lambda: self.destination.read_checkpoint(task))
        with blaming(str(self.checkpoint)):
            self.position = Position(**self.resumed.header["position"])
            saved = Settings(**self.resumed.header["settings"])
        choose_settings(architectures, {"arch": saved.arch, **options})  # refuses what a new run would
        settings = dataclasses.replace(saved, **options)
        for name in options.keys() - {"epochs"} - ({"patience"} if not saved.patience else set()):
            old, new = getattr(saved, name), getattr(settings, name)
            if old != new:
                raise InputError(f"{self.checkpoint}: this run has {name} {old}, and cannot resume with {new}")
        settings = dataclasses.replace(saved, epochs=settings.epochs)
        if (settings.epochs or 0) < self.position.epoch + (self.position.batch > 0):
            raise InputError(f"{self.checkpoint}: this run is already past epoch {settings.epochs}")
        return settings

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

    @property
    def is_of_format_1(self) -> bool:
        return self.resumed is not None and self.resumed.version == 1

    def go_without_dev(self) -> None:
        """With nothing to judge the epochs by, training runs them all and keeps the last."""
        if "patience" in self.given and self.settings.patience:
            log.warning("patience has no effect without dev data; name some with --dev.")
        self.settings = dataclasses.replace(self.settings, patience=0)

    def settings_for(self, size: int, enough: int, patience_share: float = 0.25) -> Settings:
        """Fill in the settings that depend on a corpus's `size`: epochs to see about `enough` of it, and patience."""
        epochs = self.settings.epochs or min(max(round(enough / size), _FEWEST_EPOCHS), _MOST_EPOCHS)
        self.settings = dataclasses.replace(self.settings, epochs=epochs)
        if self.settings.patience is None:
            cools = self.settings.schedule == "linear"
            patience = max(_LEAST_PATIENCE, int(patience_share * epochs))
            self.settings = dataclasses.replace(self.settings, patience=patience, cool_down=cools)
        return self.settings

    def resumed_model(self, model_class: Any) -> Any:
        """The checkpoint's model, with this run's settings; or None, if the run is new."""
        if self.resumed is None:
            return None
        with blaming(str(self.checkpoint)):
            model = model_class.from_stored(self.resumed)
        model.settings = self.settings
        return model
