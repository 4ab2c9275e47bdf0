"""The `hf:` back end: weights run in this process, or in Ray actors."""

from peerscope.errors import require_extra
from peerscope.models.base import Model, ModelSettings


def open_local(name: str, settings: ModelSettings) -> Model:
    """Open a hub model (`ORG/NAME[@REVISION]`) or a folder. Weights load on the first call."""
    require_extra("local", "torch", "transformers", purpose=f"hf:{name}")
    if settings.ray:
        require_extra("ray", "ray", purpose="--ray")
        from peerscope.models.local.cluster import ClusterModel

        return ClusterModel(name, settings, settings.ray)
    from peerscope.models.local.model import LocalModel
    from peerscope.models.local.weights import ClassifierError

    try:
        return LocalModel(name, settings)
    except ClassifierError:
        from peerscope.models.local.entailment import EntailmentModel

        return EntailmentModel(name, settings)
