"""Load a pretrained image network as a function from pictures to feature rows."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from evalkit_analysis.base.errors import EvalkitError

Network = Callable[[Sequence[Image.Image]], NDArray[np.float32]]
"""Turns n RGB pictures into an (n, dimensions) matrix."""

_DINOV2 = ("dinov2", "dinov2_with_registers")
_UNUSED_POOLER = ("vit", "deit")  # their classifiers skip it, so even a saved one may be untrained


def load_network(
    model: str, *, classemes: bool = False, float32: bool = False, legacy: bool = False
) -> Network:
    """Load a Transformers vision model by name or from a folder, on a GPU where there is one.

    It gives the model's own image embedding, of the picture as the model's own processor scales and crops it.
    Only safetensors weights are read, and no code that comes with a model is run.

    Parameters
    ----------
    classemes
        Give the model's classifier outputs (logits) instead.
    float32
        Never compute in bfloat16, which is otherwise used on hardware that has it.
    legacy
        Give any transformer's first token beside the mean of the rest, as format 1 of a features file has.
    """
    try:
        import torch
        import transformers
    except ImportError as error:
        raise EvalkitError(
            f"Embedding photos needs {error.name}. Install evalkit with its extra, as in "
            "pip install '.[embed]', or bring features of your own."
        ) from None

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    kind = transformers.AutoModelForImageClassification if classemes else transformers.AutoModel
    try:
        prepare = transformers.AutoImageProcessor.from_pretrained(model, trust_remote_code=False)
        config = transformers.AutoConfig.from_pretrained(model, trust_remote_code=False)
        if config.architectures == ["CLIPVisionModelWithProjection"] and not (classemes or legacy):
            kind = transformers.CLIPVisionModelWithProjection  # AutoModel would drop the projection
        network, loading = kind.from_pretrained(
            model, use_safetensors=True, trust_remote_code=False, output_loading_info=True
        )
    except (OSError, ValueError, ImportError) as error:
        raise EvalkitError(
            f"The model {model!r} cannot be loaded ({str(error).strip().splitlines()[0][:300]}). Name an "
            "image model on the Hugging Face hub, or a folder that holds one with safetensors weights."
        ) from None
    # Transformers fills absent weights with random numbers. Only a pooler can be done without.
    if any("pooler" not in name for name in loading["missing_keys"]):
        lacks = "has no classifier" if classemes else "lacks some of its weights"
        raise EvalkitError(f"The model {model!r} {lacks}. Choose another, such as microsoft/resnet-50.")

    device, has_bfloat16 = _device(torch)
    network = network.to(device, torch.float32).eval()
    has_pooler = not loading["missing_keys"] and config.model_type not in _UNUSED_POOLER

    def features(pixels: Any) -> Any:
        if classemes:
            return network(pixel_values=pixels).logits
        if legacy or config.model_type in _DINOV2:
            return _class_and_mean_token(getattr(network, "vision_model", network), pixels)
        return _own_embedding(network, pixels, has_pooler=has_pooler)

    def run(pictures: Sequence[Image.Image]) -> NDArray[np.float32]:
        pixels = prepare(images=list(pictures), return_tensors="pt", input_data_format="channels_last")
        with torch.inference_mode(), torch.autocast(device, torch.bfloat16, has_bfloat16 and not float32):
            rows = features(pixels["pixel_values"].to(device))
        return np.asarray(rows.float().cpu().numpy(), np.float32).reshape(rows.shape[:2])

    try:
        run([Image.new("RGB", (32, 32))])
    except (AttributeError, TypeError, ValueError):
        raise EvalkitError(
            f"The model {model!r} does not turn a picture into features by itself. Choose an image encoder, "
            "such as facebook/dinov2-small."
        ) from None
    return run


def _own_embedding(network: Any, pixels: Any, *, has_pooler: bool) -> Any:
    """Return what a model matches with text, or else its pooled output, class token or mean last layer."""
    import torch

    if hasattr(network, "get_image_features"):
        output = network.get_image_features(pixel_values=pixels)
        return output if torch.is_tensor(output) else output.pooler_output  # Transformers 4, and 5
    options = {}
    if network.config.model_type == "vit_mae":  # left alone, it shuffles the patches and hides most of them
        network.config.mask_ratio = 0.0
        patches = network.embeddings.patch_embeddings.num_patches
        options["noise"] = torch.arange(patches, device=pixels.device).expand(len(pixels), -1)
    output = network(pixel_values=pixels, **options)
    if "image_embeds" in output:
        return output.image_embeds
    if has_pooler and "pooler_output" in output:
        return output.pooler_output
    layer = output.last_hidden_state.float()
    if layer.ndim == 4:
        return layer.mean((2, 3))
    has_class_token = any(name.endswith("cls_token") for name, _ in network.named_parameters())
    return layer[:, 0] if has_class_token else layer.mean(1)


def _class_and_mean_token(network: Any, pixels: Any) -> Any:
    """Return what DINOv2's classifier reads or, from a convolutional network, the mean last layer."""
    import torch

    layer = network(pixel_values=pixels).last_hidden_state.float()
    if layer.ndim == 4:
        return layer.mean((2, 3))
    registers = getattr(network.config, "num_register_tokens", 0)
    return torch.cat([layer[:, 0], layer[:, 1 + registers :].mean(1)], dim=1)


def _device(torch: Any) -> tuple[str, bool]:
    """Return the best device, and whether it computes in bfloat16 natively."""
    if torch.cuda.is_available():
        return "cuda", torch.cuda.get_device_capability()[0] >= 8
    if torch.backends.mps.is_available():
        return "mps", False
    return "cpu", bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())
