SMALL_CLIP = "timm/vit_base_patch32_clip_224.openai"  # about 1/20 of the default's compute
