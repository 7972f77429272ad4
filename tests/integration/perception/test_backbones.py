"""The backbones' outputs compared with reference implementations, and forward-pass caching."""

from contextlib import ExitStack

import torch
import transformers

from emokgedit.imaging.resampling import resize
from emokgedit.networks.models import DETECTOR, IMAGE_ENCODER, REGION_BACKBONE, Models
from emokgedit.perception.backbones import encode_images, extract_dino_features, preprocess_images
from emokgedit.perception.embeddings import compute_box_patch_masks, pool_patches


def test_class_token_attention_matches_transformers(photos):
    models, images = Models(torch.device("cpu")), [photos["coffee"]]
    models.dtype = torch.float32
    reference = transformers.Dinov2Model.from_pretrained(
        models.locate_model(REGION_BACKBONE), attn_implementation="eager"
    )
    maps = reference(preprocess_images(models, images, 392), output_attentions=True).attentions
    expected = torch.stack(maps[-4:])[:, :, :, 0, 1:].mean((0, 2))
    assert torch.allclose(extract_dino_features(models, images)["attention"], expected, atol=1e-5)


def test_pooling_all_patches_reproduces_image_embedding(perceiver, photos):
    features = encode_images(perceiver.models, [photos["rocket"]])
    full_mask = compute_box_patch_masks(torch.tensor([[[0.0, 0, 1, 1]]]))
    pooled = pool_patches(perceiver.models, features["patches"], full_mask)[0, 0]
    assert pooled @ features["embedding"][0] > 0.999


def test_each_backbone_runs_once_per_photo_at_its_input_size(perceiver, analyze_image, photos):
    input_sizes, image = [], resize(photos["rocket"], 2000, 3000)

    def record_input_size(_, inputs):
        input_sizes.append(inputs[0].shape[-1])

    with ExitStack() as hooks:
        for model in (IMAGE_ENCODER, DETECTOR, REGION_BACKBONE):
            network = perceiver.models.get_network(model)
            hooks.enter_context(network.register_forward_pre_hook(record_input_size))
        perceiver.compute_scores([image], "small")
        analyze_image(image)
        analyze_image(image.clone(), coverage=0.2)
    assert sorted(input_sizes) == [224, 352, 392]
