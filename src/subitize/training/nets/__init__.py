"""The networks, built from separate encoders, decoders and heads."""

import timm

from subitize.training.config import ConfigError, CountsAloneNet, HeNet, NetSpec, ShippedNet
from subitize.training.nets import he
from subitize.training.nets.base import COUNTS, Network, Prediction
from subitize.training.nets.shipped import Net
from subitize.training.nets.ssp import Ssp
from subitize.training.nets.sup import Sup

__all__ = ["COUNTS", "Network", "Prediction", "build"]


def build(spec: NetSpec, pretrained: bool = False) -> Network:
    """With `pretrained`, timm downloads the backbones' weights once and keeps them."""
    name = spec.encoder if isinstance(spec, ShippedNet) else spec.backbone
    if not (timm.is_model(name) or (name == "alexnet" and isinstance(spec, CountsAloneNet))):
        raise ConfigError(f"net: timm has no model called {name!r}")
    try:
        if isinstance(spec, HeNet):
            return he.KINDS[spec.kind](spec, pretrained)
        if isinstance(spec, CountsAloneNet):
            return (Sup if spec.kind == "sup" else Ssp)(spec, pretrained)
        return Net(spec, pretrained)
    except (AttributeError, RuntimeError) as error:  # how a model of the wrong family fails
        raise ConfigError(f"net: cannot build on {name!r}: {error}") from error
