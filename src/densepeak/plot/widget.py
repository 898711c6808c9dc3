"""The picker as a notebook widget."""

from typing import Any

import anywidget
import traitlets

from densepeak.plot.picker import asset, script
from densepeak.plot.picker.scene import Scene


class Explorer(anywidget.AnyWidget):
    """Setting `pick` to keyword arguments of `recut`, as the browser does, recuts `model`."""

    _esm = script("widget")
    _css = asset("picker.css")
    scene = traitlets.Dict().tag(sync=True)
    pick = traitlets.Dict().tag(sync=True)
    cut = traitlets.Dict().tag(sync=True)

    def __init__(self, model: Any, scene: Scene) -> None:
        super().__init__(scene=scene.describe(other_cuts=False))
        self.model, self._scene, self._delta = model, scene, model.delta_
        self.observe(self._recut, "pick")

    def _recut(self, change: Any) -> None:
        if self.model.delta_ is not self._delta:
            raise RuntimeError("the model has been fitted again: call plot.explore again")
        self.cut = {**self._scene.cut(self.model.recut(**self.pick)), "pick": self.pick}
